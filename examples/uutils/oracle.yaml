# `env` with a PATH of its own stands for a whole set of tools.
binaries:
  gnu: {command: [env], env: {PATH: "/usr/bin:/bin"}}
  uutils: {command: [env], env: {PATH: "{{root}}/usr/lib/cargo/bin/coreutils:/usr/bin:/bin"}}
