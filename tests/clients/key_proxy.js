// Usage: node key_proxy.js PORT TARGET_PORT KEY. The conformance suite cannot send a key itself.
import http from "node:http";

const [port, targetPort, key] = process.argv.slice(2);

function forward(request, response) {
  const headers = { ...request.headers, "x-api-key": key };
  const target = { host: "127.0.0.1", port: targetPort, path: request.url };

  const onward = http.request({ ...target, method: request.method, headers }, (answer) => {
    response.writeHead(answer.statusCode, answer.headers);
    answer.pipe(response);
  });
  request.pipe(onward);
}

http.createServer(forward).listen(port, "127.0.0.1", () => console.log("listening"));
