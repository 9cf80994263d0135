// Bins that are put together from others of any width.

/** A share of a bin that is smaller than this comes only from rounding. */
const SUMS_SLACK = 1e-5;

export class LiveSums {
	/**
	 * @param {number} from
	 * @param {number} to
	 * @param {number} step bins start at its multiples
	 */
	constructor(from, to, step) {
		this.step = step;
		this.first = Math.floor(from / step + SUMS_SLACK);
		const length = Math.max(Math.ceil(to / step - SUMS_SLACK) - this.first, 1);
		this.from = this.first * step;
		this.to = (this.first + length) * step;
		this.count = new Float64Array(length);
		this.sum = new Float64Array(length);
		this.peak = new Float32Array(length);
	}

	/**
	 * @param {number} from
	 * @param {number} to
	 * @param {number} rate events a second, or NaN if that is not known
	 * @param {number} mean
	 * @param {number} peak
	 */
	add(from, to, rate, mean, peak) {
		const start = from / this.step - this.first;
		const end = to / this.step - this.first;
		for (let i = Math.max(Math.floor(start), 0); i < end && i < this.count.length; i++) {
			const share = Math.min(end, i + 1) - Math.max(start, i);
			if (share < SUMS_SLACK) continue;
			const count = rate * this.step * share;
			this.count[i] += count;
			this.sum[i] += count * mean;
			if (peak > this.peak[i]) this.peak[i] = peak;
		}
	}

	/**
	 * @param {Bins} bins
	 * @param {LiveSpan} span the part of them to add
	 * @param {number} end where their events end, which may be inside the last
	 */
	addBins(bins, span, end) {
		for (const [i, count] of bins.count.entries()) {
			const from = bins.from + i * bins.step;
			const to = Math.min(from + bins.step, end);
			const rate = count / (to - from);
			if (count === 0) continue;
			this.add(Math.max(from, span.from), Math.min(to, span.to), rate, bins.mean[i], bins.peak[i]);
		}
	}

	/**
	 * Bins that lie wholly outside a span are not known.
	 * @param {LiveSpan} span
	 * @returns {Bins}
	 */
	binsOf(span) {
		const { from, step, count, sum, peak } = this;
		const mean = new Float32Array(count.length);
		for (let i = 0; i < count.length; i++) {
			const start = from + (i + SUMS_SLACK) * step;
			if (start + (1 - 2 * SUMS_SLACK) * step < span.from || start > span.to) count[i] = NaN;
			if (count[i] > 0) mean[i] = sum[i] / count[i];
			// Whole counts stay whole.
			if (Math.abs(count[i] - Math.round(count[i])) < 1e-6 * count[i]) count[i] = Math.round(count[i]);
		}
		return { from, step, count, mean, peak };
	}
}
