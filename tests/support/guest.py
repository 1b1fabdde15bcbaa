"""An emulated arm64 machine with a real PMU driver, and the real daemon inside it."""

import shlex
import socket
import subprocess

import yaml

from support.client import Client
from support.daemon import NOTHING_ARMED
from support.system import BUILD, eventually, free_port

ARM64 = BUILD / "guest/arm64"
PPC64EL = BUILD / "guest/ppc64el"
TIMEOUT = 300  # emulation on a busy machine is slow

AGENT_PORT, DAEMON_PORT = 1, 10762
RELAY_PORTS = range(2, 7)
CONTROL_SOCKET = "/run/pmc_exporter/control.sock"


class Guest:
    """`shift` makes an instruction take 2**shift cycles; with None, no instructions are counted.

    `arguments` are the kernel's, `devices` are QEMU's ("e1000"), and `modules` are loaded in order.
    """

    def __init__(self, folder, cpu="cortex-a57", smp=1, shift=0, arguments="", devices=(),
                 modules=()):
        self.console_file, self.modules, self.process = folder / "console", modules, None
        self.ports = {}
        for port in (AGENT_PORT, DAEMON_PORT, *RELAY_PORTS):
            self.ports[port] = eventually(self._unused_port)
        forwards = "".join(f",hostfwd=tcp:127.0.0.1:{outer}-:{inner}"
                           for inner, outer in self.ports.items())
        self.command = [
            "qemu-system-aarch64", "-accel", "tcg", "-M", "virt", "-cpu", cpu, "-smp", str(smp),
            "-m", "512", "-nodefaults", "-display", "none", "-no-reboot",
            "-serial", f"file:{self.console_file}",
            "-kernel", ARM64 / "kernel", "-initrd", ARM64 / "initrd",
            "-append", f"console=ttyAMA0 quiet panic=-1 cryptomgr.notests {arguments}",
            "-netdev", f"user,id=control,restrict=on,ipv6=off{forwards}",
            "-device", "virtio-net-device,netdev=control"]
        if shift is not None:
            self.command += ["-icount", f"shift={shift}"]
        for index, device in enumerate(devices):
            # Each NIC has a network of its own, where 10.N.0.2 answers pings and nothing leaves.
            network = f"user,id=nic{index},restrict=on,ipv6=off,net=10.{index + 1}.0.0/24"
            self.command += ["-netdev", network, "-device", f"{device},netdev=nic{index},romfile="]

    def _unused_port(self):
        port = free_port()
        return port not in self.ports.values() and port

    def address(self, port):
        """Where the host reaches one of the guest's ports."""
        return "127.0.0.1", self.ports[port]

    @property
    def console(self):
        return self.console_file.read_text(errors="replace")

    def boot(self):
        self.console_file.touch()
        self.process = subprocess.Popen(self.command, stdin=subprocess.DEVNULL)
        eventually(self._ready, TIMEOUT)
        for module in self.modules:
            self.run(f"modprobe {module}")
        return self

    def _ready(self):
        assert self.process.poll() is None, self.console
        return "guest is ready" in self.console

    def halt(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def attempt(self, command, stdin=b""):
        """(status, output) of a script for `sh -e`. It may leave jobs in the background."""
        with socket.create_connection(self.address(AGENT_PORT), TIMEOUT) as connection:
            connection.sendall(command.encode() + b"\0" + stdin)
            connection.shutdown(socket.SHUT_WR)
            with connection.makefile(errors="replace") as answer:
                status = answer.readline()
                assert status, f"no answer to {command}: {self.console}"
                return int(status), answer.read()

    def run(self, command, stdin=b""):
        """The output of a script that must succeed."""
        status, output = self.attempt(command, stdin)
        assert status == 0, f"{command}: status {status}: {output}"
        return output

    def spawn(self, command):
        """The pid of a command that is left running."""
        return int(self.run(f"{command} >/dev/null 2>&1 & echo $!"))

    def write(self, path, content):
        self.run(f"cat >{path}", content.encode() if isinstance(content, str) else content)


class GuestDaemon(Client):
    """As Daemon: an admin's client, with `tcp` as an anonymous one. A guest runs one at a time.

    `prefix` is shell text to go before the command, such as "LD_PRELOAD=x.so" or "taskset 1".
    """

    FOLDER = "/tmp/daemon"

    def __init__(self, guest, config=NOTHING_ARMED, flags=(), prefix=""):
        super().__init__(guest.address(RELAY_PORTS[0]), timeout=TIMEOUT)
        self.guest, self.pid, self.relays = guest, None, {}
        self.tcp = Client(guest.address(DAEMON_PORT), timeout=TIMEOUT)
        guest.run(f"rm -rf {self.FOLDER}; mkdir {self.FOLDER}")
        flags = [f"--web.listen-address=:{DAEMON_PORT}", f"--state.file={self.FOLDER}/state.json",
                 *flags]
        if config is not None:
            self.configure(config)
            flags.append(f"--config.file={self.FOLDER}/config.yml")
        self.command = f"{prefix} pmc_exporter {shlex.join(flags)}"

    def configure(self, config):
        text = config if isinstance(config, str) else yaml.safe_dump(config, sort_keys=False)
        self.guest.write(f"{self.FOLDER}/config.yml", text)

    def as_user(self, uid):
        """A client of the control socket, through a relay that runs as this user."""
        if uid not in self.relays:
            port = RELAY_PORTS[len(self.relays)]
            listen = f"TCP-LISTEN:{port},fork,reuseaddr,nodelay,setuid={uid}"
            self.relays[uid] = port, int(self.guest.run(f"""
                socat -t {TIMEOUT} {listen} UNIX-CONNECT:{CONTROL_SOCKET} >/dev/null 2>&1 &
                until grep -q ':{port:04X} 0*:0000 0A' /proc/net/tcp; do usleep 1000; done
                echo $!"""))
        return Client(self.guest.address(self.relays[uid][0]), timeout=TIMEOUT)

    @property
    def log(self):
        return self.guest.run(f"cat {self.FOLDER}/log")

    def start(self):
        self.pid = int(self.guest.run(f"""
            cd {self.FOLDER}
            rm -f pid status
            (set +e; {self.command} 2>>log & echo $! >pid; wait $!; echo $? >status) &
            until [ -s pid ] && [ -S {CONTROL_SOCKET} ]; do
                [ ! -e status ] || {{ cat log; exit 1; }}
                usleep 5000
            done
            cat pid"""))
        self.as_user(0)
        eventually(self._ready, TIMEOUT)
        return self

    def _ready(self):
        try:
            return self.get("/-/ready").status == 200
        except OSError:
            assert self.guest.attempt(f"kill -0 {self.pid}")[0] == 0, self.log
            return False

    def stop(self):
        """Ends it, and insists on a clean exit."""
        pid, self.pid = self.pid, None
        relays, self.relays = [str(relay) for _, relay in self.relays.values()], {}
        if pid:
            status = self.guest.run(f"""
                kill {pid} {" ".join(relays)} || :
                until [ -s {self.FOLDER}/status ]; do usleep 5000; done
                cat {self.FOLDER}/status""")
            assert status == "0\n", status + self.log[-8000:]
