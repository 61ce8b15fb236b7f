"""A scratch home in which Sayso gates Claude Code under the default policy, with nobody there to answer an ask."""

import ctypes
import json
import os
import shutil
import socket
import struct
import subprocess
import time
import urllib.request
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
RUNNER = CHECKOUT.parent / "shared/clients/run-real-client"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def disable_landlock() -> None:
    """Makes landlock_create_ruleset(2) fail here and in every child, as it does in a kernel without Landlock."""
    load_number, jump_if_equal, give, enosys, allow = 0x20, 0x15, 0x06, 0x50026, 0x7FFF0000
    steps = [(load_number, 0, 0, 0), (jump_if_equal, 0, 1, 444), (give, 0, 0, enosys), (give, 0, 0, allow)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program, prctl = struct.pack("HP", len(steps), ctypes.addressof(code)), ctypes.CDLL(None).prctl
    set_no_new_privs, set_seccomp, filter_mode = 38, 22, 2
    assert prctl(set_no_new_privs, 1, 0, 0, 0) == 0 and prctl(set_seccomp, filter_mode, program, 0, 0) == 0


class Machine:
    def __init__(self, programs: Path, home: Path) -> None:
        self.programs, self.home, self.calls = programs, home, 0
        for kept_by_a_run in [".claude", ".config/sayso", ".local/share/sayso"]:
            shutil.rmtree(home / kept_by_a_run, ignore_errors=True)
        (home / ".claude").mkdir(parents=True)
        (home / ".gitconfig").write_text("[user]\nname = Dev\nemail = dev@example.com\n[init]\ndefaultBranch = main\n")
        (home / ".npmrc").write_text("update-notifier=false\naudit=false\nfund=false\nprefer-offline=true\n")
        self.env = {name: value for name, value in os.environ.items() if "CERT" in name or "CA_BUNDLE" in name}
        self.env |= {"PATH": os.environ["PATH"], "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))}
        self.env |= {"HOME": str(home), "LANG": "C.UTF-8"}

        address = f"127.0.0.1:{free_port()}"
        self.url, sayso = f"http://{address}", programs / "sayso"
        self.token = subprocess.check_output([sayso, "token", "create", "--role", "owner"], env=self.env, text=True).strip()
        quiet = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self.server = subprocess.Popen([sayso, "serve", "--listen", address], env=self.env, **quiet)
        self.server.stdout.readline()
        owner = self.env | {"SAYSO_URL": self.url, "SAYSO_TOKEN": self.token, "BROWSER": "true"}
        subprocess.run([sayso, "install", "--yes", "--pipe", "deny"], env=owner, cwd=home, input="", capture_output=True, check=True)

    def decisions(self, query: str) -> list[dict]:
        request = urllib.request.Request(f"{self.url}/api/v1/decisions?{query}", headers={"Authorization": f"Bearer {self.token}"})
        return json.load(urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request))["items"]

    def allowed(self, project: Path, command: str) -> str:
        """The command as the hook has changed it."""
        self.calls += 1
        call = {"session_id": "confined", "cwd": str(project), "permission_mode": "default", "hook_event_name": "PreToolUse",
                "tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": f"toolu_{self.calls}"}
        hook = [self.programs / "sayso-hook", "claude", "--config", self.home / ".config/sayso/config.json"]
        answer = json.loads(subprocess.check_output(hook, input=json.dumps(call), text=True, cwd=project, env=self.env))["hookSpecificOutput"]
        if answer["permissionDecision"] != "allow":
            raise RuntimeError(f"{command}: {answer['permissionDecisionReason']}")
        return answer.get("updatedInput", call["tool_input"])["command"]

    def run(self, project: Path, command: str) -> tuple[float, int, str]:
        """A command's seconds, exit status and output."""
        with open(self.home / "output", "w+", errors="replace") as output:
            started = time.monotonic()
            status = subprocess.call(["bash", "-c", command], cwd=project, env=self.env, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
            took = time.monotonic() - started
            output.seek(0)
            return took, status, output.read()

    def through_claude(self, project: Path, command: str) -> str:
        """What Claude Code tells its model of a command."""
        where = ["--clients", CHECKOUT / "end2end", "--project", project, "--home", self.home]
        offline = {"npm_config_offline": "true", "CARGO_NET_OFFLINE": "true", "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": self.home / "wheels"}
        variables = [f"--env={name}={value}" for name, value in (self.env | offline).items()]
        printed = subprocess.check_output([RUNNER, "claude", *where, *variables, "--command", command])
        return json.dumps(json.loads(printed)["tool_result"])
