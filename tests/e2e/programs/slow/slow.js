// One slow function and one long wait. Usage: node slow.js PORT SECONDS
const net = require("node:net");

function checksum(seconds) {
	let total = 0;
	for (const start = Date.now(); Date.now() - start < 1000 * seconds; ) {
		for (let n = 0; n < 200000; n++) total = (total * 31 + n) % 65521;
	}
	return total;
}

function fetch(port) {
	const peer = net.connect(port, "127.0.0.1", () => peer.write("?"));
	peer.on("data", () => peer.end());
}

checksum(Number(process.argv[3]));
fetch(Number(process.argv[2]));
