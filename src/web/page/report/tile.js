// The cells of one tile, as src/cli/report/tile.h describes them.

export const TILE_QUALITY_STEPS = 1000;
export const TILE_BUCKETS = 100;

/** Counts, sums of qualities and peaks, in bins of one width. Qualities are in steps. */
export class TileSums {
	/**
	 * @param {number} first the first bin's index
	 * @param {number} length
	 */
	constructor(first, length) {
		this.first = first;
		this.count = new Float64Array(length);
		this.sum = new Float64Array(length);
		this.peak = new Uint16Array(length);
	}

	/** @param {TileSums} other */
	absorb(other) {
		const shift = other.first - this.first;
		const end = Math.min(other.count.length, this.count.length - shift);
		for (let i = Math.max(-shift, 0); i < end; i++) {
			this.count[i + shift] += other.count[i];
			this.sum[i + shift] += other.sum[i];
			if (other.peak[i] > this.peak[i + shift]) this.peak[i + shift] = other.peak[i];
		}
	}
}

export class TileCells {
	/**
	 * @param {Uint8Array} bytes
	 * @param {number} firstBin
	 * @param {number} endBin
	 */
	constructor(bytes, firstBin, endBin) {
		let at = 0;
		const next = () => {
			let number = 0;
			for (let scale = 1; ; scale *= 128) {
				const byte = bytes[at++];
				number += (byte & 127) * scale;
				if (!(byte & 128)) return number;
			}
		};
		const length = next();

		this.firstBin = firstBin;
		this.endBin = endBin;
		/** @type {Map<number, {start: number, end: number}>} where each series' cells are */
		this.slices = new Map();
		let slice = { start: 0, end: 0 };
		for (let i = 0, series = 0; i < length; i++) {
			const step = next();
			series += step;
			if (step || !i) {
				slice = { start: i, end: i };
				this.slices.set(series, slice);
			}
			slice.end++;
		}
		this.bin = new Float64Array(length);
		for (const { start, end } of this.slices.values()) {
			for (let i = start, bin = firstBin; i < end; i++) {
				const step = next();
				bin += step % 2 ? -(step + 1) / 2 : step / 2;
				this.bin[i] = bin;
			}
		}
		this.width = new Uint16Array(length);
		this.count = new Float64Array(length);
		this.mean = new Uint16Array(length);
		this.peak = new Uint16Array(length);
		for (let i = 0; i < length; i++) this.width[i] = next() + 1;
		for (let i = 0; i < length; i++) this.count[i] = next();
		for (let i = 0; i < length; i++) this.mean[i] = next();
		for (let i = 0; i < length; i++) this.peak[i] = this.mean[i] + next();
		/** @type {Map<number[], {ratio: number, sums: TileSums}>} */
		this.summed = new Map();
	}

	/**
	 * Adds these series to bins that are each `ratio` of this tile's.
	 * @param {TileSums} sums
	 * @param {number[]} series
	 * @param {number} ratio
	 */
	addTo(sums, series, ratio) {
		let known = this.summed.get(series);
		if (known?.ratio !== ratio) {
			const slices = series.flatMap((one) => this.slices.get(one) ?? []);
			const nCells = slices.reduce((total, slice) => total + slice.end - slice.start, 0);
			const first = Math.floor(this.firstBin / ratio);
			const length = Math.ceil(this.endBin / ratio) - first;
			// Sums are worth keeping for the next frame only if they are smaller than their cells.
			if (length >= nCells) {
				for (const slice of slices) this.addSlice(sums, slice, ratio);
				return;
			}
			known = { ratio, sums: new TileSums(first, length) };
			for (const slice of slices) this.addSlice(known.sums, slice, ratio);
			this.summed.set(series, known);
		}
		sums.absorb(known.sums);
	}

	/**
	 * @param {TileSums} sums
	 * @param {{start: number, end: number}} slice
	 * @param {number} ratio
	 */
	addSlice({ first, count, sum, peak }, { start, end }, ratio) {
		const origin = first * ratio;
		for (let i = start; i < end; i++) {
			const from = this.bin[i] - origin;
			const to = from + this.width[i];
			for (let at = Math.max(Math.floor(from / ratio), 0); at < count.length && at * ratio < to && to > 0; at++) {
				const part = this.countWithin(i, origin + at * ratio, origin + (at + 1) * ratio);
				count[at] += part;
				sum[at] += part * this.mean[i];
				if (this.peak[i] > peak[at]) peak[at] = this.peak[i];
			}
		}
	}

	/**
	 * How many of a cell's events lie in those bins.
	 * @param {number} cell
	 * @param {number} firstBin
	 * @param {number} endBin
	 */
	countWithin(cell, firstBin, endBin) {
		const overlap = Math.min(this.bin[cell] + this.width[cell], endBin) - Math.max(this.bin[cell], firstBin);
		return overlap > 0 ? (this.count[cell] * overlap) / this.width[cell] : 0;
	}
}
