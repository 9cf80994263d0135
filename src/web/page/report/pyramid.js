// Series over time at several steps, whose tiles are decoded when they are first looked at.

import { REPORT_DAMAGE } from "./blocks.js";
import { TILE_QUALITY_STEPS, TileCells, TileSums } from "./tile.js";

/** A decoded tile takes about 1.5 MB. */
const PYRAMID_TILES_KEPT = 96;
const PYRAMID_TILES_IN_VIEW = 64;
/** A selection is cut to the bins of a level, so it should have this many. */
const PYRAMID_SELECTION_BINS = 200;
/** Keeps a time that is on a bin's edge from falling short of it. */
const PYRAMID_SLACK = 1e-6;

/**
 * @typedef {object} PyramidTile
 * @property {number} firstBin
 * @property {number} endBin
 * @property {number} block
 * @property {boolean} isMissing
 * @property {TileCells | null} cells
 * @property {Promise<TileCells | null> | null} loading
 *
 * @typedef {{step: number, hasHistograms: boolean, tiles: PyramidTile[]}} PyramidLevel
 */

export class ReportPyramid {
	/**
	 * @param {StoredLevel[]} levels
	 * @param {StoredTake} take
	 * @param {import("./blocks.js").ReportBlocks} blocks
	 * @param {() => void} onChange
	 */
	constructor(levels, take, blocks, onChange) {
		this.from = take.from;
		this.length = take.to - take.from;
		this.blocks = blocks;
		this.onChange = onChange;
		/** @type {PyramidLevel[]} from coarse to fine */
		this.levels = levels
			.map(({ step, hasHistograms, tiles }) => ({
				step,
				hasHistograms,
				tiles: tiles.map(([firstBin, endBin, block]) => ({
					firstBin,
					endBin,
					block,
					isMissing: block < 0,
					cells: null,
					loading: null,
				})),
			}))
			.sort((a, b) => b.step - a.step);
		/** @type {Set<PyramidTile>} the decoded ones that may be dropped, the longest unused first */
		this.recent = new Set();
		this.overview = this.levels.find((level) => !level.hasHistograms);
		const tiles = this.overview?.tiles ?? [];
		/** Settles with whether the overview could be read. */
		this.ready = Promise.all(tiles.map((tile) => this.load(tile))).then((cells) => cells.every(Boolean));
	}

	/** @param {PyramidTile} tile */
	load(tile) {
		tile.loading ??= this.blocks
			.inflate(tile.block)
			.then((bytes) => new TileCells(bytes, tile.firstBin, tile.endBin))
			.catch(() => null)
			.then((cells) => {
				tile.cells = tile.loading && cells;
				tile.isMissing = !cells;
				this.onChange();
				return cells;
			});
		return tile.loading;
	}

	/** @param {PyramidTile} tile */
	use(tile) {
		this.recent.delete(tile);
		this.recent.add(tile);
		for (const oldest of this.recent) {
			if (this.recent.size <= PYRAMID_TILES_KEPT) break;
			this.recent.delete(oldest);
			oldest.cells = null;
			oldest.loading = null;
		}
		return this.load(tile);
	}

	/**
	 * @param {PyramidLevel} level
	 * @param {number} from
	 * @param {number} to
	 * @param {number} step at least the level's
	 */
	cover(level, from, to, step) {
		const ratio = Math.round(step / level.step);
		const first = Math.floor((from - this.from) / step + PYRAMID_SLACK);
		// The last event lies at the take's very end.
		const slack = to - this.from >= this.length - 1e-9 ? PYRAMID_SLACK : -PYRAMID_SLACK;
		const end = Math.max(Math.floor((to - this.from) / step + slack), first) + 1;
		const tiles = level.tiles.filter((tile) => tile.endBin > first * ratio && tile.firstBin < end * ratio);
		return { level, step, ratio, first, end, tiles };
	}

	/**
	 * @param {number[]} series the same array each time
	 * @param {number} from
	 * @param {number} to
	 * @param {number} nBins
	 * @returns {Bins}
	 */
	bins(series, from, to, nBins) {
		const wanted = 0.001 * 2 ** Math.max(Math.round(Math.log2((to - from) / Math.max(nBins, 1) / 0.001)) || 0, 0);
		const overview = this.overview ?? this.levels[0];
		let best = this.cover(overview, from, to, Math.max(wanted, overview.step));
		let shown = best;
		for (const level of this.levels) {
			if (level.step >= best.level.step || best.step <= 2 * wanted) continue;
			const cover = this.cover(level, from, to, Math.max(wanted, level.step));
			if (cover.tiles.length > PYRAMID_TILES_IN_VIEW || cover.tiles.some((tile) => tile.isMissing)) continue;
			best = cover;
			if (cover.tiles.every((tile) => tile.cells)) shown = cover;
		}
		if (best.level !== overview) for (const tile of best.tiles) this.use(tile);

		const sums = new TileSums(shown.first, shown.end - shown.first);
		const mean = new Float32Array(sums.count.length);
		const peak = new Float32Array(sums.count.length);
		for (const tile of shown.tiles) tile.cells?.addTo(sums, series, shown.ratio);
		for (let i = 0; i < mean.length; i++) {
			if (!sums.count[i]) continue;
			mean[i] = sums.sum[i] / sums.count[i] / TILE_QUALITY_STEPS;
			peak[i] = sums.peak[i] / TILE_QUALITY_STEPS;
		}
		if (shown.tiles.some((tile) => !tile.cells)) sums.count.fill(Number.NaN);
		return { from: this.from + shown.first * shown.step, step: shown.step, count: sums.count, mean, peak };
	}

	/**
	 * Decodes the tiles with histograms that best fit a selection, and hands them over one by one.
	 * @param {number} from
	 * @param {number} to
	 * @param {(cells: TileCells, firstBin: number, endBin: number) => void} visit
	 * @returns {Promise<{from: number, to: number}>} what those bins cover
	 */
	async select(from, to, visit) {
		const isWhole = from <= this.from && to - this.from >= this.length - 1e-9;
		const covers = this.levels
			.filter((level) => level.hasHistograms)
			.map((level) => this.cover(level, from, to, level.step));
		for (;;) {
			const usable = covers.filter((cover) => !cover.tiles.some((tile) => tile.isMissing));
			const cover =
				usable.find((one) => isWhole || one.end - one.first >= PYRAMID_SELECTION_BINS) ?? usable.at(-1);
			if (!cover) throw new Error(REPORT_DAMAGE);
			const tiles = await Promise.all(cover.tiles.map((tile) => this.use(tile)));
			if (!tiles.every(Boolean)) continue;
			for (const cells of tiles) if (cells) visit(cells, cover.first, cover.end);
			return {
				from: this.from + Math.max(cover.first * cover.step, 0),
				to: this.from + Math.min(cover.end * cover.step, this.length),
			};
		}
	}
}
