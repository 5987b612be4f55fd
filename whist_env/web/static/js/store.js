// What the browser remembers. The table works without it, since storage may be full or switched off.

const PREFIX = "whist-v1:";

function shelf(storage) {
  return {
    get(name) {
      try {
        return JSON.parse(window[storage].getItem(PREFIX + name));
      } catch {
        return null;
      }
    },
    set(name, value) {
      try {
        window[storage].setItem(PREFIX + name, JSON.stringify(value));
      } catch {
        // Only a reload will notice.
      }
    },
  };
}

export const kept = shelf("localStorage");
export const keptInTab = shelf("sessionStorage");

/** The keys of the game and, during a replay, of the game to go back to. The address wins, so tabs may differ. */
export function place() {
  return (location.hash || String(kept.get("place"))).match(/[0-9a-f]{32}/g) ?? [];
}

export function setPlace(...keys) {
  const text = keys.filter(Boolean).join("/");
  history.replaceState(null, "", `#${text}`);
  kept.set("place", text);
}
