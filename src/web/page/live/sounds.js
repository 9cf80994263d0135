// Each effect alone, for the legend.

import { liveRangeQuery } from "./history.js";
import { playLivePiece } from "./speaker.js";

const ALONE_LOOK_S = 60;
const ALONE_LENGTH_S = 4;
/** -60 dBFS. */
const ALONE_AUDIBLE = 0.001;

/**
 * The seconds up to the effect's latest events, or null if it has had none lately.
 * @param {import("./take.js").LiveTake} take
 * @param {string} effect
 * @returns {LiveSpan | null}
 */
function latestOnEffect(take, effect) {
	const lately = { from: take.to - ALONE_LOOK_S, to: take.to };
	let latest = -Infinity;
	for (const lane of take.lanes.all.keys()) {
		if (lane.level !== "source" || lane.effect !== effect || !lane.count) continue;
		const { from, step, count } = take.compose(lane, lately, 2 * ALONE_LOOK_S).sums;
		for (const [i, events] of count.entries()) if (events > 0) latest = Math.max(latest, from + (i + 1) * step);
	}
	const to = Math.min(latest + 1, take.to);
	return to > take.from ? { from: Math.max(to - ALONE_LENGTH_S, take.from), to } : null;
}

/** @param {AudioBuffer} buffer */
function isLivePieceAudible(buffer) {
	return [0, 1].some((side) => buffer.getChannelData(side).some((sample) => Math.abs(sample) > ALONE_AUDIBLE));
}

/**
 * @param {string} effect
 * @param {string} description
 * @param {import("./take.js").LiveTake} take
 * @param {import("./speaker.js").LiveSpeaker} speaker
 * @returns {Sound}
 */
export function liveSound(effect, description, take, speaker) {
	/**
	 * @param {AudioContext} context
	 * @param {AbortSignal} signal
	 */
	async function fetchAlone(context, signal) {
		const span = take.remembers ? latestOnEffect(take, effect) : null;
		const path = span && `replay?${liveRangeQuery(span)}&effect=${effect}`;
		const recent = path && (await speaker.fetch(context, path, signal));
		if (recent && isLivePieceAudible(recent)) return recent;
		return speaker.fetch(context, `audition?effect=${effect}`, signal);
	}

	return {
		effect,
		description,
		hear: (signal) =>
			speaker
				.use(async (context) => {
					const buffer = await fetchAlone(context, signal);
					await playLivePiece(context, buffer, context.currentTime, signal);
				})
				.catch((error) => {
					if (!signal.aborted) throw error;
				}),
	};
}
