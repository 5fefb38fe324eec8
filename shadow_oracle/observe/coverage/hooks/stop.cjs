// Node.js writes its coverage when it exits, which a signal that the product does not handle would prevent.
if (require("worker_threads").isMainThread) {
  for (const signal of ["SIGTERM", "SIGINT", "SIGHUP", "SIGQUIT"]) {
    process.on(signal, function write() {
      require("v8").takeCoverage();
      // The product's own listeners then act as if this one had never been there.
      process.removeListener(signal, write);
      if (process.listenerCount(signal) === 0) process.kill(process.pid, signal);
    });
  }
}
