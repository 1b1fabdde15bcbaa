"""Emulated arm64 and x86 machines with real PMU drivers, and the real daemon inside them."""

import io
import json
import pathlib
import re
import shlex
import socket
import struct
import subprocess
import tarfile

import yaml

from support.client import Client
from support.daemon import NOTHING_ARMED
from support.system import BUILD, eventually, free_port

ARM64 = BUILD / "guest/arm64"
PPC64EL = BUILD / "guest/ppc64el"
X86 = BUILD / "guest/x86"
TIMEOUT = 300  # emulation on a busy machine is slow

AGENT_PORT, DAEMON_PORT = 1, 10762
RELAY_PORTS = range(2, 7)
SPARE_PORT = 9100  # for a test's own server
CONTROL_SOCKET = "/run/pmc_exporter/control.sock"

INTEL = "vendor=GenuineIntel,level=0x20,family=6"
AMD = "vendor=AuthenticAMD,level=0x10,xlevel=0x80000022"
# Each is named as its folder in perf's tables, and has a layout in tests/guest/x86/pmu.c.
X86_MODELS = {
    "skylakex": ("skylake", f"{INTEL},model=85,stepping=4"),
    "icelakex": ("icelake", f"{INTEL},model=106,stepping=6"),
    "sapphirerapids": ("icelake", f"{INTEL},model=143,stepping=8"),
    "emeraldrapids": ("icelake", f"{INTEL},model=207,stepping=2"),
    "graniterapids": ("icelake", f"{INTEL},model=173,stepping=1"),
    "alderlake": ("alderlake", f"{INTEL},model=151,stepping=2"),  # CPU 0 is big, the rest small
    "amdzen3": ("zen", f"{AMD},family=25,model=1"),
    "amdzen4": ("zen4", f"{AMD},family=25,model=17"),
    "amdzen5": ("zen4", f"{AMD},family=26,model=2"),
}
# As in tests/guest/x86/pmu.h.
STEER_RESET, STEER_IDLE, STEER_STILL, STEER_SKIP, STEER_SPEED, STEER_TOPDOWN, STEER_RATE = range(
    0x504d4300, 0x504d4307)
STILL_COUNTERS, STILL_APERF, STILL_MPERF, STILL_IRPERF, STILL_ENERGY = 1, 2, 4, 8, 16
IRPERF = 0xc00000e9


class Guest:
    """What both kinds of machine share. `command` starts QEMU, with a NIC on the network `control`.

    `files` is the folder that tests/guest/pack filled, `arguments` are the kernel's, and `modules`
    are loaded in order.
    """

    def __init__(self, folder, command, files, kernel, smp, arguments, modules):
        self.console_file, self.process = folder / "console", None
        self.kernel, self.modules = kernel, modules
        self.ports = {}
        for port in (AGENT_PORT, DAEMON_PORT, SPARE_PORT, *RELAY_PORTS):
            self.ports[port] = eventually(self._unused_port)
        forwards = "".join(f",hostfwd=tcp:127.0.0.1:{outer}-:{inner}"
                           for inner, outer in self.ports.items())
        self.command = [
            *command, "-smp", str(smp), "-nodefaults", "-display", "none", "-no-reboot",
            "-serial", f"file:{self.console_file}",
            "-kernel", files / f"kernel-{kernel}", "-initrd", files / "initrd",
            "-append", f"quiet panic=-1 cryptomgr.notests {arguments}",
            "-netdev", f"user,id=control,restrict=on,ipv6=off{forwards}"]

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
        assert self.alive, self.console
        return "guest is ready" in self.console

    @property
    def alive(self):
        return self.process.poll() is None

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

    def copy(self, source, folder="/bin"):
        """Copies a file or a folder of the host's into this one, and gives its new path."""
        archive, source = io.BytesIO(), pathlib.Path(source)
        with tarfile.open(fileobj=archive, mode="w", dereference=True) as tar:
            tar.add(source, source.name)
        self.run(f"mkdir -p {folder}; tar xo -C {folder}; cat >/dev/null", archive.getvalue())
        return f"{folder}/{source.name}"


class Arm64Guest(Guest):
    """`shift` makes an instruction take 2**shift cycles; with None, no instructions are counted.

    `devices` are QEMU's ("e1000").
    """

    def __init__(self, folder, cpu="cortex-a57", kernel="6.1", smp=1, shift=0, arguments="",
                 devices=(), modules=()):
        command = ["qemu-system-aarch64", "-accel", "tcg", "-M", "virt", "-cpu", cpu, "-m", "512",
                   "-device", "virtio-net-device,netdev=control"]
        if shift is not None:
            command += ["-icount", f"shift={shift}"]
        for index, device in enumerate(devices):
            # Each NIC has a network of its own, where 10.N.0.2 answers pings and nothing leaves.
            network = f"user,id=nic{index},restrict=on,ipv6=off,net=10.{index + 1}.0.0/24"
            command += ["-netdev", network, "-device", f"{device},netdev=nic{index},romfile="]
        super().__init__(folder, command, ARM64, kernel, smp, f"console=ttyAMA0 {arguments}",
                         modules)


class X86Guest(Guest):
    """One of X86_MODELS, with the NMI watchdog on and perf 6.12 inside.

    Its counters grow with time, also while it is idle: see tests/guest/x86/pmu.h.
    `smp` is QEMU's: with "4,sockets=2,threads=2", CPUs 0 and 1 are the siblings of socket 0.
    On skylakex, the module intel-uncore finds a CHA for each core, which runs at 2 GHz.
    """

    def __init__(self, folder, model, kernel="6.12", smp=2, arguments="", modules=()):
        self.model, self.steered = model, False
        layout, cpu = X86_MODELS[model]
        command = [
            "env", f"X86_PMU={layout}", X86 / "qemu", "-M", "pc,acpi=on", "-m", "1024",
            # With a thread for each CPU, QEMU 7.2 crashes a kernel that patches its own code.
            "-accel", "tcg,thread=single",
            # A kernel that sees a hypervisor leaves the watchdog off.
            "-cpu", f"qemu64,-hypervisor,+rdtscp,{cpu}",
            "-L", X86 / "sysroot/usr/share/seabios", "-L", X86 / "sysroot/usr/share/qemu",
            "-device", "e1000,netdev=control,romfile=", "-device", "pci-testdev"]
        arguments += " console=ttyS0 mitigations=off tsc=reliable idle=halt dis_ucode_ldr"
        arguments += " no_timer_check"  # on a busy host the check fails, and the kernel panics
        super().__init__(folder, command, X86, kernel, smp, arguments, modules)

    def install(self, program, folder="/bin"):
        """Copies a program of the host's in, with the libraries that the guest lacks."""
        present = self.run("ls /lib").split()
        needed = subprocess.run(["ldd", program], capture_output=True, text=True).stdout
        for name, path in re.findall(r"(\S+) => (/\S+)", needed):
            if name not in present:
                self.copy(path, "/lib")
        return self.copy(program, folder)

    def msr_command(self, register, value, cpus="*"):
        """Shell text that writes a register, on the CPUs that a glob such as "[01]" matches."""
        self.steered = True
        data = "".join(f"\\{byte:03o}" for byte in struct.pack("<Q", value))
        return (f"[ -e /dev/cpu/0/msr ] || modprobe msr; for msr in /dev/cpu/{cpus}/msr; do printf "
                f"'{data}' | dd of=$msr bs=8 seek={register} oflag=seek_bytes conv=notrunc "
                "status=none; done")

    def steer(self, register, value=0, cpus="*"):
        """Writes one of the STEER_ registers, or IRPERF. The fixture `x86` undoes the former."""
        self.run(self.msr_command(register, value, cpus))

    def steer_rates(self, rates, cpus="*"):
        """`rates` gives events a nanosecond for encodings. There are 2 cycles in that time."""
        self.run("\n".join(self.msr_command(STEER_RATE, round(rate * 1000) << 40 | encoding, cpus)
                           for encoding, rate in rates.items()))

    def steer_topdown(self, retiring, bad_speculation, frontend, backend, heavy_operations=0,
                      branch_mispredicts=0, fetch_latency=0, memory=0):
        """Sets the shares of the slots that Ice Lake and later count in hardware."""
        shares = (retiring, bad_speculation, frontend, backend,
                  heavy_operations, branch_mispredicts, fetch_latency, memory)
        self.steer(STEER_TOPDOWN, int.from_bytes([round(255 * each) for each in shares], "little"))

    def stop_steering(self):
        if self.steered and self.alive:
            self.steer(STEER_RESET)
        self.steered = False

    def perf_stat(self, arguments):
        """The rows of `perf stat -j`, with `counter-value` as a number or None if not counted."""
        text = self.run(f"perf stat -j -o /tmp/perf.json {arguments} >/tmp/perf.log 2>&1"
                        " || { cat /tmp/perf.log; exit 1; }; cat /tmp/perf.json")
        rows = [json.loads(line) for line in text.splitlines() if line.startswith("{")]
        for row in rows:
            count = row.get("counter-value", "<")
            row["counter-value"] = None if count.startswith("<") else float(count)
        return rows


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
