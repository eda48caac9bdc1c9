"""Machines made of network, mount and PID namespaces, on a bridge that only they can see."""

import contextlib
import os
import shlex
import subprocess
import sys
import sysconfig
from pathlib import Path

import cluster


class Machine:
    """What runs on it ends with it, and what it writes to the system's folders is its own."""

    def __init__(self, folder, stack, own_processes=True):
        folder.mkdir()
        self.folder = folder
        holder = [
            "unshare",
            "--net",
            "--mount",
            "--pid",
            "--fork",
            "--kill-child",
            *["--mount-proc"] * own_processes,
        ]
        # The shell is its init, and leaves when this process closes the pipe or dies.
        self._holder = subprocess.Popen([*holder, "sh", "-c", "echo; read line"], stdin=-1, stdout=-1)
        stack.callback(self._holder.communicate)
        assert self._holder.stdout.readline(), "cannot make namespaces"
        self.pid = self._holder.pid
        self.enter = ["nsenter", f"--target={self.pid}", "--net", "--mount"]
        self._pids = [f"--pid=/proc/{self.pid}/ns/pid_for_children"]
        self.environment = {
            "PATH": f"{sysconfig.get_path('scripts')}:{os.environ['PATH']}",
            "LANG": "C.UTF-8",
        }
        self.run("ip link set lo up")

    def command(self, script):
        return [*self.enter, *self._pids, "bash", "-euo", "pipefail", "-c", f"cd {self.folder}\n{script}"]

    def run(self, script, status=0):
        done = subprocess.run(self.command(script), env=self.environment, capture_output=True, text=True)
        assert done.returncode == status, f"{script}\n{done.stdout}\n{done.stderr}"
        return done.stdout

    def spawn(self, script, log):
        with log.open("w") as file:
            return subprocess.Popen(self.command(script), env=self.environment, stdout=file, stderr=file)

    def install_rackwise(self):
        """As this very environment, which may be in a folder that other users cannot enter."""
        needed = [Path(sys.prefix), Path(sys.base_prefix), Path(cluster.__file__).parent]
        closed = {parent for path in needed for parent in path.parents if not parent.stat().st_mode & 0o001}
        for index, folder in enumerate(sorted({*map(Path, ["/etc", "/opt", "/var/lib"]), *closed})):
            upper, work = self.folder / f"upper-{index}", self.folder / f"work-{index}"
            self.run(
                f"mkdir -m 755 {upper} {work}\n"
                f"mount -t overlay -o lowerdir={folder},upperdir={upper},workdir={work} overlay {folder}"
            )
        self.run(f"rm -rf /opt/rackwise /etc/rackwise /var/lib/rackwise; ln -s {sys.prefix} /opt/rackwise")


@contextlib.contextmanager
def machines(folder, addresses):
    """The operator's machine, whose `ssh` reaches the others by name, and those others."""
    with contextlib.ExitStack() as stack:
        # It keeps our /proc, through which its `ssh` finds the namespaces of the hosts.
        desk = Machine(folder / "desk", stack, own_processes=False)
        desk.run("ip link add lan type bridge; ip address add 10.0.0.1/24 dev lan; ip link set lan up")
        hosts = {name: Machine(folder / name, stack) for name in addresses}
        for name, host in hosts.items():
            link = [
                "ip",
                "link",
                "add",
                name,
                "netns",
                desk.pid,
                "type",
                "veth",
                "peer",
                "eth0",
                "netns",
                host.pid,
            ]
            subprocess.run([*desk.enter[:3], *map(str, link)], check=True)
            desk.run(f"ip link set {name} master lan up")
            host.run(f"ip address add {addresses[name]}/24 dev eth0; ip link set eth0 up")
            host.install_rackwise()
        _install_ssh(desk, hosts)
        yield desk, hosts


def _install_ssh(desk, hosts):
    cases = "".join(
        f'root@{name}) exec {shlex.join(host.enter)} sh -c "$2";;\n' for name, host in hosts.items()
    )
    ssh = desk.folder / "bin" / "ssh"
    ssh.parent.mkdir()
    ssh.write_text(f"#!/bin/sh\ncase $1 in\n{cases}esac\nexit 255\n")
    ssh.chmod(0o755)
    desk.environment["PATH"] = f"{ssh.parent}:{desk.environment['PATH']}"
