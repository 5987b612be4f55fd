import copy
import pickle
import subprocess
import sys
from xml.etree import ElementTree

import gymnasium
import numpy as np
import pytest
from pettingzoo.test import render_test

import whist_env
from whist_env import card_name
from whist_env.render.cards import pack_svg
from whist_env.render.picture import card_image
from whist_env.render.scene import Scene, Trick

DEAL = "N:AKQJT98765432... .AKQJT98765432.. ..AKQJT98765432. ...AKQJT98765432"
EAST_AND_NORTH_SWAPPED = "N:.AKQJT98765432.. AKQJT98765432... ..AKQJT98765432. ...AKQJT98765432"


def first_frame(deal, seat):
    env = whist_env.env(render_mode="rgb_array", render_seat=seat)
    env.reset(options={"deal": deal, "dealer": "W", "turn_up": "CK"})
    return env.render()


def test_pettingzoo_render_test(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    assert set(whist_env.env().metadata["render_modes"]) == {"ansi", "rgb_array", "human"}
    render_test(whist_env.env)


def test_a_seats_picture_does_not_depend_on_hidden_cards():
    assert np.array_equal(first_frame(DEAL, "S"), first_frame(EAST_AND_NORTH_SWAPPED, "S"))
    for seat in ("N", None):
        assert not np.array_equal(first_frame(DEAL, seat), first_frame(EAST_AND_NORTH_SWAPPED, seat))


@pytest.mark.parametrize(("seat", "trump"), [(None, "turn_up"), ("E", "NT"), (3, "H")])
def test_every_card_changes_the_picture(seat, trump):
    env, agent = (
        whist_env.env(render_mode="rgb_array", render_seat=seat, trump=trump),
        whist_env.load_agent("random"),
    )
    env.reset(seed=1)
    frame = env.render()
    for _ in range(52):
        env.step(agent.act(env.last()[0]))
        frame, before = env.render(), frame
        assert (frame.shape, frame.dtype) == ((608, 800, 3), np.uint8)
        assert not np.array_equal(frame, before)


def test_a_finished_trick_stays_until_the_next_lead():
    tables = whist_env.Tables(1)
    tables.reset(deals={"deal": DEAL, "dealer": "W", "turn_up": "CK"})
    for card in ("SA", "H2", "D2", "C2"):
        tables.step([whist_env.parse_card(card)])
    trick = Trick(leader=0, cards=("SA", "H2", "D2", "C2"), winner=3)
    assert Scene.of(tables.records[0]).trick == trick
    tables.step([whist_env.parse_card("CA")])
    scene = Scene.of(tables.records[0])
    assert (scene.previous, scene.trick) == (trick, Trick(3, ("CA",), None))


@pytest.mark.parametrize("mode", ["rgb_array", "ansi"])
def test_short_recall_shows_nothing_that_the_observation_has_forgotten(mode):
    def frames(first_discard, turn_up):
        env = whist_env.env(recall="last_trick", render_mode=mode, render_seat="W")
        env.reset(options={"deal": DEAL, "dealer": "W", "turn_up": turn_up})
        for card in ("SA", first_discard, "D2", "C2", "CA", "S2", "H4", "D3", "CQ"):
            env.step(whist_env.parse_card(card))
            yield env.observe("player_3")["observation"], env.render()

    for other, forgotten_from in ((frames("H3", "CK"), 7), (frames("H2", "CJ"), 3)):
        for place, (ours, theirs) in enumerate(zip(frames("H2", "CK"), other, strict=True)):
            same_observation, same_frame = map(np.array_equal, ours, theirs)
            assert same_frame == same_observation
            assert same_frame or place < forgotten_from


def test_cards_differ_in_their_corner_without_colour():
    corners = {
        card_image(card_name(card), 64)
        .crop((2, 2, 16, 36))
        .convert("L")
        .point(lambda grey: grey < 170)
        .tobytes()
        for card in range(52)
    }
    assert len(corners) == 52


def test_the_svg_pack_has_every_card():
    names = {symbol.get("id") for symbol in ElementTree.fromstring(pack_svg())}
    assert names >= {"card-back", *(f"card-{card_name(card)}" for card in range(52))}


def test_gymnasium_records_a_video(tmp_path):
    pytest.importorskip("moviepy")
    ffmpeg = pytest.importorskip("imageio_ffmpeg")
    env = gymnasium.make("whist_env:Whist-v0", render_mode="rgb_array")
    env = gymnasium.wrappers.RecordVideo(env, str(tmp_path), episode_trigger=lambda _: True)
    observation, _ = env.reset(seed=0)
    for _ in range(13):
        observation, *_ = env.step(observation["action_mask"].argmax())
    env.close()
    (video,) = tmp_path.glob("*.mp4")
    header, *frames = ffmpeg.read_frames(str(video))
    assert (header["size"], len(frames)) == ((800, 608), 14)


def test_the_window_shows_the_frame_and_survives_copying(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    pygame = pytest.importorskip("pygame")
    env = whist_env.env(render_mode="human")
    env.reset(options={"deal": DEAL, "dealer": "W", "turn_up": "CK"})
    shown = pygame.surfarray.array3d(env._renderer._window._window.get_surface())
    assert np.array_equal(shown.swapaxes(0, 1), first_frame(DEAL, None))
    for twin in (copy.deepcopy(env), pickle.loads(pickle.dumps(env))):
        twin.step(whist_env.parse_card("SA"))
        twin.close()
    env.close()
    env.close()
    assert env.render() is None
    env.close()


def test_text_needs_neither_pillow_nor_pygame():
    code = (
        "import sys, whist_env; env = whist_env.env(render_mode='ansi'); env.reset(); env.render();"
        "sys.exit('PIL' in sys.modules or 'pygame' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
