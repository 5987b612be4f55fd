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
