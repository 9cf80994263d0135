// What the page has heard of one lane, in rings of ever longer bins that together reach back an hour.

export const LIVE_BINS_PER_S = 10;

/** Each tier's bin is so many of the server's. */
export const LIVE_TIERS = [
	{ ratio: 1, length: 1280 },
	{ ratio: 8, length: 1024 },
	{ ratio: 64, length: 576 },
].map(({ ratio, length }) => ({ ratio, length, step: ratio / LIVE_BINS_PER_S }));

/** Under a long delay, bins come so much before their time. */
const LIVE_AHEAD_S = 6;

/**
 * Since when a tier has all. That is an edge of the next one's bins, so the two never share one.
 * @param {number} tier
 * @param {number} now
 */
export function liveTierStart(tier, now) {
	const { step, length } = LIVE_TIERS[tier];
	const edge = LIVE_TIERS[tier + 1]?.step ?? step;
	return Math.ceil((now + LIVE_AHEAD_S - (length - 1) * step) / edge) * edge;
}

export class LiveSeries {
	constructor() {
		/** A count, a sum of qualities and a peak for each bin before `end`. */
		this.rings = LIVE_TIERS.map(({ length }) => ({ end: 0, cells: new Float32Array(3 * length) }));
	}

	/**
	 * @param {number} serverBin
	 * @param {number} count
	 * @param {number} mean
	 * @param {number} peak
	 */
	add(serverBin, count, mean, peak) {
		for (const [tier, ring] of this.rings.entries()) {
			const { ratio, length } = LIVE_TIERS[tier];
			const bin = Math.floor(serverBin / ratio);
			const at = 3 * (bin % length);
			for (ring.end = Math.max(ring.end, bin + 1 - length); ring.end <= bin; ring.end++)
				ring.cells.fill(0, 3 * (ring.end % length), 3 * (ring.end % length) + 3);
			if (bin < ring.end - length) continue;
			ring.cells[at] += count;
			ring.cells[at + 1] += count * mean;
			ring.cells[at + 2] = Math.max(ring.cells[at + 2], peak);
		}
	}

	/**
	 * Adds the bins of a span.
	 * @param {import("./sums.js").LiveSums} sums
	 * @param {number} tier
	 * @param {LiveSpan} span
	 * @param {LiveSpan[]} heard a bin's events lie in these parts of it
	 */
	addTo(sums, tier, span, heard) {
		const { step, length } = LIVE_TIERS[tier];
		const { end, cells } = this.rings[tier];
		const first = Math.max(Math.floor(span.from / step), end - length, 0);
		for (let bin = first; bin < end && bin * step < span.to; bin++) {
			const at = 3 * (bin % length);
			if (!cells[at]) continue;
			const from = bin * step;
			const to = from + step;
			let seconds = 0;
			for (const part of heard) seconds += Math.max(Math.min(part.to, to) - Math.max(part.from, from), 0);
			const mean = cells[at + 1] / cells[at];
			sums.add(Math.max(from, span.from), Math.min(to, span.to), cells[at] / seconds, mean, cells[at + 2]);
		}
	}
}
