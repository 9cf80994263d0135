// A live server, as the supply of the views.

import { openConnection } from "./connection.js";
import { liveRangeQuery } from "./history.js";
import { sameListOr } from "./lists.js";
import { LiveMix } from "./mix.js";
import { LivePlayer } from "./player.js";
import { liveSound } from "./sounds.js";
import { LiveSpeaker } from "./speaker.js";
import { LiveTake } from "./take.js";

const LIVE_ASKING_MS = 400;
const LIVE_WATCH_MS = 500;
const LIVE_DOWNLOAD_MS = 60000;

/**
 * @param {Connection} connection
 * @param {Take} take
 * @param {"report" | "recording"} kind
 * @param {LiveSpan} span
 */
async function saveLiveSpan(connection, take, kind, span) {
	const response = await connection.request(`${kind}?${liveRangeQuery(span)}`);
	const moment = new Date(take.clock(Math.max(span.from, take.from)) ?? 0).toISOString().slice(0, 19);
	const link = document.createElement("a");
	link.download = `earshot-${moment.replaceAll(":", "").replace("T", "-")}.${kind === "report" ? "html" : "ear"}`;
	link.href = URL.createObjectURL(await response.blob());
	link.click();
	setTimeout(() => URL.revokeObjectURL(link.href), LIVE_DOWNLOAD_MS);
}

/** @returns {Live} */
export function openLive() {
	const connection = openConnection();
	const take = new LiveTake(connection);
	const mix = new LiveMix(connection, (lane) => take.lanes.labelOf(lane));
	const speaker = new LiveSpeaker(connection);
	const player = new LivePlayer(take, speaker, (sentence) => {
		take.replayFailure = sentence;
	});
	let server = "";
	let nextNumber = -1;
	let askedMs = -Infinity;

	/**
	 * Returns false for a frame that means nothing without those that were missed.
	 * @param {LiveFrame} frame
	 */
	function synchronise({ key, number }) {
		if (key && key.server !== server) {
			server = key.server;
			nextNumber = -1;
			player.stopAt(0);
			take.startAfresh();
		}
		if (key && number !== nextNumber) take.lanes.resume(key.whole);
		if (key || number === nextNumber) {
			nextNumber = number + 1;
			return true;
		}
		nextNumber = -1;
		if (performance.now() - askedMs > LIVE_ASKING_MS) {
			askedMs = performance.now();
			connection.request("state").catch(() => {});
		}
		return false;
	}

	/** @param {NonNullable<LiveFrame["channels"]>} channels */
	function followEffects([, ...effects]) {
		const sounds = effects.map(
			({ name, description }) =>
				take.sounds.find((one) => one.effect === name && one.description === description) ??
				liveSound(name, description, take, speaker),
		);
		take.sounds = sameListOr(take.sounds, sounds);
	}

	connection.onMessage = (unknown) => {
		const message = /** @type {LiveFrame | LiveIncidents} */ (unknown);
		if (message.kind === "frame" && synchronise(message)) {
			take.takeFrame(message);
			take.player = take.remembers ? player : null;
			mix.takeFrame(message);
			if (message.channels) followEffects(message.channels);
			take.onChange();
		} else if (message.kind === "incidents" && nextNumber >= 0) {
			take.takeIncidents(message);
			take.onChange();
		}
	};
	setInterval(() => {
		if (connection.state === "connected" || nextNumber < 0) return;
		nextNumber = -1;
		mix.dropLevels();
		take.onChange();
	}, LIVE_WATCH_MS);

	return {
		connection,
		take,
		mix,
		async explain(seconds) {
			const response = await connection.request(`what?since=${seconds.toFixed(3)}`);
			return (await response.json()).incidents;
		},
		save: (kind, from, to) => saveLiveSpan(connection, take, kind, { from, to }),
	};
}
