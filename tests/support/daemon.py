"""The real daemon, in a folder of its own."""

import os
import signal
import subprocess

import yaml

from support.client import Client, Server
from support.system import BUILD, eventually, free_port

NOTHING_ARMED = {"groups": {}, "slices": {}}


class Daemon(Server):
    """A client of its control socket, with `tcp` as an anonymous client of its port.

    `config` is a dict, YAML text, or None for the built-in defaults. `prefix` is a command to run
    the daemon under, and other options go to Popen.
    """

    def __init__(self, folder, config=NOTHING_ARMED, flags=(), env=None, prefix=(), binary=None,
                 **options):
        super().__init__(folder / "control.sock")
        self.folder, self.port, self.process = folder, free_port(), None
        self.tcp = Client(("127.0.0.1", self.port))
        self.config_file, self.state_file = folder / "config.yml", folder / "state.json"
        self.command = [*prefix, binary or BUILD / "pmc_exporter",
                        f"--web.listen-address=127.0.0.1:{self.port}",
                        f"--control.socket={self.address}", f"--state.file={self.state_file}"]
        if config is not None:
            self.configure(config)
            self.command.append(f"--config.file={self.config_file}")
        self.command += flags
        # ASan would otherwise refuse to run behind a preloaded stand-in.
        environment = {**os.environ, "ASAN_OPTIONS": "verify_asan_link_order=0", **(env or {})}
        self.options = {"env": environment, **options}

    def configure(self, config):
        text = config if isinstance(config, str) else yaml.safe_dump(config, sort_keys=False)
        self.config_file.write_text(text)

    def as_user(self, uid):
        return Client(self.address, uid=uid)

    @property
    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    @property
    def descriptors(self):
        """How many descriptors it holds, apart from sockets, which come and go with calls."""
        folder, count = f"/proc/{self.process.pid}/fd", 0
        for name in os.listdir(folder):
            try:
                count += not os.readlink(f"{folder}/{name}").startswith("socket:")
            except FileNotFoundError:
                pass
        return count

    def refusal(self, *flags):
        """The exit code and the output of a run that is expected to end by itself."""
        done = subprocess.run([*self.command, *flags], capture_output=True, text=True, timeout=30,
                              errors="replace", **self.options)
        return done.returncode, done.stdout + done.stderr

    def start(self):
        with open(self.folder / "log", "ab") as log:
            self.process = subprocess.Popen(self.command, stderr=log, **self.options)
        eventually(self._ready, timeout=30)
        return self

    def stop(self):
        """Ends it, and insists on a clean exit: that is where sanitizers report."""
        process, self.process = self.process, None
        if process:
            process.send_signal(signal.SIGTERM)
            try:
                assert process.wait(30) == 0, self.log[-8000:]
            finally:
                process.kill()

    def kill(self):
        process, self.process = self.process, None
        process.kill()
        process.wait()
