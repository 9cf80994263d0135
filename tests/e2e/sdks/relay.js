// Answers each request with the next service's answer. It knows nothing of OpenTelemetry.
const http = require("node:http");

const server = http.createServer((request, response) => {
	http.get({ host: "127.0.0.1", port: process.argv[2], path: request.url }, (answer) => answer.pipe(response));
});
server.listen(0, "127.0.0.1", () => console.log(`port ${server.address().port}`));
