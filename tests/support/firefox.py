"""Real Firefox for the tests of pages, playing into a sound device that can be recorded.

Playwright drives only its own build of Firefox, so this one is driven by Mozilla's Marionette.
"""

import os
import shutil
import subprocess
import time
from contextlib import contextmanager

import pytest
from marionette_driver import By, Wait
from marionette_driver.marionette import Marionette

SPEAKER = "speaker"
"""The null sound device. What was played can be read from its source `speaker.monitor`."""


@contextmanager
def sound_server(folder, *modules, rate_hz=48_000):
    """A PulseAudio of our own, with a null device. Gives the environment that reaches it."""
    if shutil.which("pulseaudio") is None:
        pytest.skip("PulseAudio is not installed")
    socket = folder / "sound"
    loaded = [
        f"module-native-protocol-unix auth-anonymous=1 socket={socket}",
        f"module-null-sink sink_name={SPEAKER} rate={rate_hz} format=float32le norewinds=1",
        *modules,
    ]
    server = subprocess.Popen(
        ["pulseaudio", "-n", "--exit-idle-time=-1", "--use-pid-file=no"]
        + [f"--load={module}" for module in loaded],
        env={**os.environ, "HOME": str(folder), "XDG_RUNTIME_DIR": str(folder)},
        stderr=subprocess.DEVNULL,
    )
    try:
        while not socket.exists():
            assert server.poll() is None, "PulseAudio did not start"
            time.sleep(0.05)
        yield {"PULSE_SERVER": f"unix:{socket}"}
    finally:
        server.terminate()
        server.wait()


@contextmanager
def recorded(path, environment, rate_hz):
    """Write what the sound device plays during the block to `path`, as 32-bit floats."""
    form = [f"--rate={rate_hz}", "--format=float32le", "--channels=1", "--latency-msec=200"]
    with path.open("wb") as file:
        recorder = subprocess.Popen(
            ["parec", f"--device={SPEAKER}.monitor", *form],
            env={**os.environ, **environment},
            stdout=file,
        )
    try:
        yield
    finally:
        recorder.terminate()
        recorder.wait()


@contextmanager
def firefox(folder, environment=None, preferences=None):
    """The system's Firefox without a window, with a new profile in `folder`."""
    path = shutil.which("firefox-esr") or shutil.which("firefox")
    if path is None:
        pytest.skip("Firefox is not installed")
    with pytest.MonkeyPatch.context() as patch:
        for name, value in (environment or {}).items():
            patch.setenv(name, value)
        browser = Marionette(
            bin=path,
            port=0,
            headless=True,
            prefs={"network.dns.disabled": True, **(preferences or {})},  # loopback only
            workspace=str(folder),
            gecko_log=str(folder / "firefox.log"),
        )
    try:
        browser.start_session({"acceptInsecureCerts": True})
        yield browser
    finally:
        browser.cleanup()


def shown(browser, selector):
    """The first element that matches a CSS selector and is visible, as soon as there is one."""
    return Wait(browser, timeout=60, interval=0.05).until(
        lambda _: next(
            (e for e in browser.find_elements(By.CSS_SELECTOR, selector) if e.is_displayed()), None
        ),
        message=f"nothing that matches {selector} is shown",
    )
