// V8 counts each of these as two: 🙂🙂🙂🙂🙂🙂🙂🙂🙂🙂🙂🙂🙂🙂🙂🙂🙂🙂🙂🙂🙂🙂🙂🙂🙂🙂🙂🙂🙂🙂🙂🙂🙂🙂🙂🙂🙂🙂🙂🙂
function answer(request) {
  if (request.method === "GET") {
    return "read"; /* RAN */
  }
  return "written"; /* UNREACHED */
}

require("http")
  .createServer((request, response) => response.end(answer(request)))
  .listen(process.argv[2], "127.0.0.1");
