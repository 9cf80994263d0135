// @ts-check
// "earshot run" has Node load this first. It unlinks the files that V8 opened in order to name its code, so
// that none is left however the process ends. earshot-cpu reads the perf map through /proc.
"use strict";
const fs = require("fs");

/** @type {(flag: RegExp) => boolean} */
const isAskedFor = (flag) => process.execArgv.some((argument) => flag.test(argument));

/** @type {(action: () => void) => void} */
function attempt(action) {
	try {
		action();
	} catch {
		// The program must not fail because of us.
	}
}

if (!isAskedFor(/^--perf.basic.prof/)) attempt(() => fs.unlinkSync(`/tmp/perf-${process.pid}.map`));
if (!isAskedFor(/^--(prof$|log)/)) {
	attempt(() => {
		for (const descriptor of fs.readdirSync("/proc/self/fd")) {
			attempt(() => {
				const path = fs.readlinkSync(`/proc/self/fd/${descriptor}`);

				if (/\/isolate-0x[0-9a-f]+-/.test(path) && path.endsWith(`-${process.pid}-v8.log`)) fs.unlinkSync(path);
			});
		}
	});
}
