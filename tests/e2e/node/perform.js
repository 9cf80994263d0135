// node perform.js PORT < SCRIPT: plays a JSON list of [address, argument...] to loopback, 1,000 a second.
// Prints, as JSON, how long that took and what was answered before the reply to a closing /stats.
"use strict";
const osc = require("osc");

const script = JSON.parse(require("fs").readFileSync(0, "utf8"));
const port = new osc.UDPPort({
	localAddress: "127.0.0.1",
	localPort: 0,
	remoteAddress: "127.0.0.1",
	remotePort: Number(process.argv[2]),
});
const report = { sent: 0, seconds: 0, replies: [] };

function sendDue(start) {
	const elapsed = performance.now() - start;

	while (report.sent < Math.min(elapsed, script.length)) {
		const [address, ...args] = script[report.sent++];

		port.send({ address, args });
	}
	report.seconds = elapsed / 1000;
	if (report.sent < script.length)
		setTimeout(sendDue, 1, start);
	else
		port.send({ address: "/stats", args: [] });
}

port.on("message", ({ address, args }) => {
	if (address.startsWith("/stats")) {
		console.log(JSON.stringify(report));
		process.exit(0);
	}
	report.replies.push([address, ...args]);
});
port.on("ready", () => sendDue(performance.now()));
port.open();
