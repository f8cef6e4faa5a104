"""The first process of a test host, and the stand-in for rsh that talks to it.

    remote_shell.py serve SOCKET                  ends, and the host with it, when stdin closes
    remote_shell.py call FOLDER HOST COMMAND...   runs the command through FOLDER/HOST/socket

As with ssh, a remote command is no descendant of its caller and has none of its environment.
"""
import os
import select
import signal
import socket
import sys

CONNECTION_LOST = 255


def spawn(connection):
    command, streams, _, _ = socket.recv_fds(connection, 1 << 17, 3)
    for stream in streams:
        os.set_inheritable(stream, False)
    pid = os.posix_spawn("/bin/sh", ["sh", "-c", command], os.environ, setsid=True,
                         setsigdef=[signal.SIGPIPE, signal.SIGXFSZ],
                         file_actions=[(os.POSIX_SPAWN_DUP2, stream, number)
                                       for number, stream in enumerate(streams)])
    for stream in streams:
        os.close(stream)
    return pid


def reap(callers):
    """Reaps orphans too, and tells each caller how its command ended."""
    try:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if connection := callers.pop(ended[0], None):
                status = os.waitstatus_to_exitcode(ended[1])
                try:
                    connection.send(bytes([status if status >= 0 else CONNECTION_LOST]))
                except ConnectionError:
                    pass
                connection.close()
    except ChildProcessError:
        pass


def serve(path):
    listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    listener.bind(path)
    listener.listen()
    signalled, wake = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.set_wakeup_fd(wake)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    print("up", flush=True)
    callers = {}
    while sys.stdin not in (ready := select.select([sys.stdin, listener, signalled], [], [])[0]):
        if listener in ready:
            connection = listener.accept()[0]
            callers[spawn(connection)] = connection
        if signalled in ready:
            os.read(signalled, 4096)
            reap(callers)


def call(folder, host, *command):
    connection = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    try:
        connection.connect(f"{folder}/{host}/socket")
        socket.send_fds(connection, [os.fsencode(" ".join(command))], [0, 1, 2])
        status = connection.recv(1)
    except OSError as error:
        print(f"rsh: {host}: {error.strerror}", file=sys.stderr)
        return CONNECTION_LOST
    return status[0] if status else CONNECTION_LOST


if __name__ == "__main__":
    sys.exit({"serve": serve, "call": call}[sys.argv[1]](*sys.argv[2:]))
