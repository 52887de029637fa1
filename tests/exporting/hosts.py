"""Runs what `pcgrl export` has written: under Node, from C, from C#, and in Chromium."""

import base64
import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

HERE = Path(__file__).parent


def program(name):
    if not (found := shutil.which(name)):
        (pytest.fail if os.environ.get("PCGRL_REQUIRE_HOSTS") else pytest.skip)(f"no {name}")
    return found


def run(*command, **options):
    ran = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout


def under_node(wasm, body):
    """Returns the result of a function's `body`, in which there are `generator` and `load`."""
    script = f"""
        import {{ load }} from {json.dumps(wasm.with_suffix(".mjs").as_uri())};
        const generator = await load();
        const failure = (act) => {{ try {{ act(); }} catch (e) {{ return e.code ?? `${{e}}`; }} }};
        const times = (length, act) => Array.from({{ length }}, (_, index) => act(index));
        console.log(JSON.stringify(await (async () => {{ {body} }})()));
    """
    return json.loads(run(program("node"), "--input-type=module", input=script))


def from_c(folder, game, scratch, *arguments):
    """Returns what drive.c prints."""
    source = (HERE / "drive.c").read_text().replace("game_", f"{game}_")
    (scratch / "drive.c").write_text(source.replace("GAME_", f"{game.upper()}_"))
    home = next(path for path in folder.iterdir() if path.is_dir())
    flags = ["-Wall", "-Werror", f"-I{folder}", f"-L{home}", f"-Wl,-rpath,{home}"]
    run(program("cc"), "drive.c", *flags, f"-l{game}_levels", "-o", "drive", cwd=scratch)
    return run(scratch / "drive", *map(str, arguments))


def from_c_sharp(folder, game, scratch, *arguments):
    """Returns what Drive.cs prints."""
    name = f"{game.title()}Levels"
    (scratch / "Drive.cs").write_text((HERE / "Drive.cs").read_text().replace("GameLevels", name))
    run(program("mcs"), "-warnaserror", "Drive.cs", folder / f"{name}.cs", cwd=scratch)
    home = next(path for path in folder.iterdir() if path.is_dir())
    variables = os.environ | {"LD_LIBRARY_PATH": str(home)}
    return run(program("mono"), scratch / "Drive.exe", *map(str, arguments), env=variables)


class Browser:
    """One tab of Chromium, driven through a pipe. It can look up no host."""

    def __init__(self, scratch):
        flags = [
            "--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage",
            "--disable-background-networking", "--disable-component-update", "--no-first-run",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--remote-debugging-pipe",
            f"--user-data-dir={scratch}/profile",
        ]  # fmt: skip
        self._process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null', "sh", program("chromium"), *flags],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
        )  # fmt: skip
        self._unread, self._count, self._session, self.events = b"", 0, {}, []
        tab = self.send("Target.createTarget", url="about:blank")
        self._session = self.send("Target.attachToTarget", **tab, flatten=True)
        for domain in ("Runtime", "Network", "Page"):
            self.send(f"{domain}.enable")

    def close(self):
        self._process.terminate()
        self._process.communicate()

    def send(self, method, **params):
        self._count += 1
        message = {"id": self._count, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        self._process.stdin.flush()
        while True:
            while b"\0" not in self._unread:
                more = self._process.stdout.read1()
                assert more, "the browser has ended"
                self._unread += more
            text, self._unread = self._unread.split(b"\0", 1)
            if (answer := json.loads(text)).get("id") == self._count:
                assert "result" in answer, answer
                return answer["result"]
            self.events.append(answer)

    def seen(self, method):
        return [each["params"] for each in self.events if each.get("method") == method]

    def open(self, address):
        self.send("Page.navigate", url="about:blank")
        self.send("Page.navigate", url=address)

    def value(self, expression):
        given = {"expression": expression, "returnByValue": True, "awaitPromise": True}
        return self.send("Runtime.evaluate", **given)["result"].get("value")

    def wait_for(self, expression):
        """Polls. The limit only ends a test that has already failed."""
        deadline = time.monotonic() + 90
        while not (found := self.value(expression)):
            assert time.monotonic() < deadline, self.seen("Runtime.exceptionThrown")
            time.sleep(0.02)
        return found

    def press(self, key):
        for kind in ("keyDown", "keyUp"):
            self.send("Input.dispatchKeyEvent", type=kind, key=key)

    def tap(self, selector):
        x, y = self.value(f"""(() => {{
            const element = document.querySelector({json.dumps(selector)});
            element.scrollIntoView({{ block: "center" }});
            const box = element.getBoundingClientRect();
            return [box.x + box.width / 2, box.y + box.height / 2];
        }})()""")
        self.send("Input.dispatchTouchEvent", type="touchStart", touchPoints=[{"x": x, "y": y}])
        self.send("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])

    def picture(self):
        return base64.b64decode(self.send("Page.captureScreenshot")["data"])
