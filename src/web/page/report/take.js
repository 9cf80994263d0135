// One input of a report.

import { ReportStacks } from "./flame.js";
import { ReportPlayer, reportClip } from "./player.js";
import { ReportPyramid } from "./pyramid.js";
import { TILE_BUCKETS, TILE_QUALITY_STEPS } from "./tile.js";

/**
 * The effect that most of a type's events sound on.
 * @param {Lane} type
 */
function reportTypeEffect(type) {
	/** @type {Map<string, number>} */
	const counts = new Map();
	for (const { effect, count } of type.children) counts.set(effect, (counts.get(effect) ?? 0) + count);
	return [...counts].sort((a, b) => b[1] - a[1])[0]?.[0] ?? "";
}

/** @param {StoredLane[]} stored */
function readReportLanes(stored) {
	/** @type {Lane[]} */
	const lanes = [];
	/** @type {Map<Lane, number[]>} each lane's own series, and those of all that is under it */
	const series = new Map();
	for (const [parentIndex, name, count, unit, effect] of stored) {
		const parent = parentIndex < 0 ? null : lanes[parentIndex];
		const level = !parent ? "type" : parent.parent ? "detail" : "source";
		/** @type {Lane} */
		const lane = {
			level,
			type: parent?.type ?? "",
			source: parent?.source ?? "",
			detail: "",
			unit,
			effect,
			count,
			parent,
			children: [],
		};
		lane[level] = name;
		parent?.children.push(lane);
		series.set(lane, []);
		for (let above = /** @type {Lane | null} */ (lane); above; above = above.parent)
			series.get(above)?.push(lanes.length);
		lanes.push(lane);
	}
	/** @type {(a: Lane, b: Lane) => number} */
	const busiestFirst = (a, b) => b.count - a.count;
	const types = lanes.filter((lane) => !lane.parent).sort(busiestFirst);
	for (const lane of lanes) lane.children.sort(busiestFirst);
	for (const type of types) {
		type.effect = reportTypeEffect(type);
		type.unit = type.children[0]?.unit ?? type.unit;
	}
	return { types, series };
}

/** @implements {Take} */
export class ReportTake {
	/**
	 * @param {StoredTake} stored
	 * @param {import("./blocks.js").ReportBlocks} blocks
	 */
	constructor(stored, blocks) {
		const { types, series } = readReportLanes(stored.lanes);
		const changed = () => this.onChange();
		this.onChange = () => {};
		this.name = stored.name;
		this.from = stored.from;
		this.to = stored.to;
		this.types = types;
		this.series = series;
		this.incidents = stored.what.incidents;
		this.profile = stored.profile;
		this.warnings = [...stored.what.unseen, ...stored.warnings.filter(Boolean)];
		this.gaps = stored.gaps;
		this.clockSteps = stored.clock;
		this.sounds = stored.sound?.clips.map((clip) => reportClip(clip, blocks)) ?? [];
		this.player = stored.sound ? new ReportPlayer(stored, stored.sound, blocks, changed) : null;
		this.pyramid = new ReportPyramid(stored.levels, stored, blocks, changed);
		this.stacks = stored.stacks ? new ReportStacks(stored, stored.stacks, blocks) : null;
	}

	/** @param {number} time */
	clock(time) {
		const step = this.clockSteps.filter(([from], i) => !i || from <= time).pop();
		return step ? step[1] + 1000 * time : null;
	}

	/** @type {Take["bins"]} */
	bins(lane, from, to, nBins) {
		return this.pyramid.bins(this.series.get(lane) ?? [], from, to, nBins);
	}

	/** @type {Take["spread"]} */
	async spread(lane, from, to) {
		const count = new Float64Array(TILE_BUCKETS);
		const covered = await this.pyramid.select(from, to, (cells, firstBin, endBin) => {
			for (const series of this.series.get(lane) ?? []) {
				const { start, end } = cells.slices.get(series) ?? { start: 0, end: 0 };
				for (let i = start; i < end; i++) {
					const bucket = Math.floor((cells.mean[i] * TILE_BUCKETS) / TILE_QUALITY_STEPS);
					count[Math.min(bucket, TILE_BUCKETS - 1)] += cells.countWithin(i, firstBin, endBin);
				}
			}
		});
		return { ...covered, count };
	}

	/** @type {Take["flame"]} */
	async flame(from, to) {
		return this.stacks?.flame(from, to) ?? null;
	}
}
