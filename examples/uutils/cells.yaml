defaults:
  files: {a: "hello\n", d/f: x}
cells:
  - {id: copy, exec: {run: "cp a b"}}
  - {id: copy-keeping, exec: {run: "cp -p a b"}}
  - {id: archive, exec: {run: "cp -a d e"}}
  - {id: copy-as-link, exec: {run: "cp -l a b"}}
  - {id: move, exec: {run: "mv d e"}}
  - {id: install-keeping, exec: {run: "install -p a b"}}
  - {id: touch, exec: {run: "touch a"}}
  - {id: touch-like, exec: {run: "touch -r a b"}}
  - {id: touch-access, exec: {run: "touch -a -t 200102030405 a"}}
  - {id: touch-2068, exec: {run: "touch -t 6801020304 b"}}
  - {id: chown, exec: {run: "chown -R 1:1 d"}}
  - {id: link, exec: {run: "ln a b"}}
  - {id: touch-1969, exec: {run: "touch -t 6901020304 b"}}
  - {id: install-group, exec: {run: "install -g 1 a b"}}
  - {id: install-folder-owner, exec: {run: "install -d -o 1 x"}}
  - {id: chown-login-group, exec: {run: "chown daemon: a"}}
