// A plugin for the test host whose sandbox, like DSH's on Windows, lets no process start a child with pipes.
//
// Node makes a child's pipes with `socketpair`, and here the kernel refuses that call. So the error is Node's
// own `spawn EPERM`, while a shell's `|` still works, as it does on Windows.

export const name = 'dsh-rpc-no-pipes';

const REFUSE_SOCKETPAIR = `
import ctypes, os, platform, signal, struct, sys
socketpair = {'x86_64': 53, 'aarch64': 199}[platform.machine()]
load_number, jump_if_equal, give, eperm, allow = 0x20, 0x15, 0x06, 0x50001, 0x7fff0000
rules = [(load_number, 0, 0, 0), (jump_if_equal, 0, 1, socketpair), (give, 0, 0, eperm), (give, 0, 0, allow)]
packed = ctypes.create_string_buffer(b''.join(struct.pack('HBBI', *rule) for rule in rules))
program = struct.pack('HP', len(rules), ctypes.addressof(packed))
no_new_privileges, set_seccomp, as_a_filter = 38, 22, 2
prctl = ctypes.CDLL(None).prctl
assert prctl(no_new_privileges, 1, 0, 0, 0) == 0 and prctl(set_seccomp, as_a_filter, program, 0, 0) == 0
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
os.execvp(sys.argv[1], sys.argv[1:])`;

export function apply(ctx) {
  ctx.inject(['sandbox'], ({ sandbox }) => {
    const prototype = Object.getPrototypeOf(sandbox);
    const { confine } = prototype;
    prototype.confine = function (argv, ...rest) {
      return confine.call(this, ['python3', '-c', REFUSE_SOCKETPAIR, ...argv], ...rest);
    };
  });
}
