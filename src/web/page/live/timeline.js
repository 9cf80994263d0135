// One lane's bins over any range, put together from what the page has heard and what it has fetched.

import { LIVE_BINS_PER_S, LIVE_TIERS, liveTierStart } from "./series.js";
import { spansWithin, spansWithout } from "./spans.js";
import { LiveSums } from "./sums.js";

/** Bins that are so many times as wide as those asked for are worth a fetch. */
const TIMELINE_BLUR_MAX = 8;
/** A bin at either end of a span is cut by its share, so it should be a small part. */
const TIMELINE_STRETCH_BINS_MIN = 64;
/** What a report calls the lanes that it had no room for. */
const TIMELINE_OTHER = "other";

/**
 * @typedef {import("./history.js").HistoryStretch} TimelineStretch
 * @typedef {object} TimelineSupply
 * @property {import("./lanes.js").LiveLanes} lanes
 * @property {TimelineStretch[]} stretches the shortest first
 * @property {LiveSpan} whole the take
 */

/**
 * Whether a lane that a report lacks had no events there.
 * @param {TimelineStretch} stretch
 * @param {Lane} lane
 * @returns {boolean}
 */
function isSilentInStretch(stretch, lane) {
	const siblings = lane.parent ? stretch.lanes.get(lane.parent)?.children : stretch.take.types;
	if (!siblings) return !lane.parent || isSilentInStretch(stretch, lane.parent);
	return !siblings.some((one) => one[one.level] === TIMELINE_OTHER);
}

/**
 * @param {TimelineStretch} stretch
 * @param {Lane} own the report's lane
 * @param {LiveSpan} span
 * @param {number} step
 */
function binsOfStretch(stretch, own, { from, to }, step) {
	const nBins = Math.max((to - from) / step, TIMELINE_STRETCH_BINS_MIN);
	const bins = stretch.take.bins(own, from - stretch.from, to - stretch.from, nBins);
	return { ...bins, from: bins.from + stretch.from };
}

/**
 * `unknown` has the spans of which nothing is known. With `isBlurred`, the server may have much finer bins.
 * @param {TimelineSupply} supply
 * @param {Lane} lane
 * @param {LiveSpan} range
 * @param {number} nBins
 * @returns {{sums: LiveSums, unknown: LiveSpan[], isBlurred: boolean}}
 */
export function composeLiveBins({ lanes, stretches, whole }, lane, range, nBins) {
	const wanted = Math.max((range.to - range.from) / Math.max(nBins, 1), 0.001) || 0.001;
	const step = 2 ** Math.round(Math.log2(wanted * LIVE_BINS_PER_S)) / LIVE_BINS_PER_S;
	const edges = new LiveSums(range.from, range.to, Math.max(step, LIVE_TIERS[0].step));
	const entry = lanes.all.get(lane);
	const known = entry ? lanes.knownOf(entry) : [];
	let unknown = spansWithin([whole], edges.from, edges.to);
	/** @type {{step: number, addTo: (sums: LiveSums) => void}[]} */
	const parts = [];

	/** @param {number} tier */
	function useTier(tier) {
		const covered = spansWithin(known, liveTierStart(tier, whole.to), Infinity);
		for (const span of unknown.flatMap(({ from, to }) => spansWithin(covered, from, to)))
			parts.push({ step: LIVE_TIERS[tier].step, addTo: (sums) => entry?.series?.addTo(sums, tier, span, known) });
		unknown = spansWithout(unknown, covered);
	}

	/** @param {TimelineStretch} stretch */
	function useStretch(stretch) {
		const own = stretch.lanes.get(lane);
		const spans = spansWithin(unknown, stretch.from, stretch.to);
		if (!spans.length || (!own && !isSilentInStretch(stretch, lane))) return;
		for (const span of spans) {
			// Finer than what is asked for, so that few events are shared between two bins.
			const bins = own && binsOfStretch(stretch, own, span, step / 2);
			parts.push({ step: bins?.step ?? step, addTo: (sums) => bins && sums.addBins(bins, span, stretch.to) });
		}
		unknown = spansWithout(unknown, [stretch]);
		if (nBins > 1) stretch.usedMs = performance.now();
	}

	const fitting = Math.max(LIVE_TIERS.filter((tier) => tier.step <= step * 1.01).length - 1, 0);
	if (step >= LIVE_TIERS[0].step / 2) useTier(fitting);
	stretches.forEach(useStretch);
	for (let tier = fitting; tier < LIVE_TIERS.length; tier++) useTier(tier);

	const finest = Math.min(...parts.map((part) => part.step), edges.step);
	const isFiner = Math.max(step, finest) < edges.step;
	const sums = isFiner ? new LiveSums(range.from, range.to, Math.max(step, finest)) : edges;
	for (const part of parts) part.addTo(sums);
	return { sums, unknown, isBlurred: parts.some((part) => part.step > TIMELINE_BLUR_MAX * wanted) };
}
