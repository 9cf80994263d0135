// A take's stacks, as src/cli/report/flame.h describes them.

import { ReportPyramid } from "./pyramid.js";

export class ReportStacks {
	/**
	 * @param {StoredTake} take
	 * @param {NonNullable<StoredTake["stacks"]>} stacks
	 * @param {import("./blocks.js").ReportBlocks} blocks
	 */
	constructor(take, stacks, blocks) {
		this.pyramid = new ReportPyramid(stacks.levels, take, blocks, () => {});
		this.readFrames = async () => JSON.parse(new TextDecoder().decode(await blocks.inflate(stacks.frames)));
		/** @type {Promise<StoredFrame[]> | null} */
		this.frames = null;
	}

	/**
	 * @param {number} from
	 * @param {number} to
	 * @returns {Promise<Frame | null>}
	 */
	async flame(from, to) {
		this.frames ??= this.readFrames();
		const stored = await this.frames;
		/** @type {Frame[]} the root, and then each stored one */
		const frames = [[-1, "", ""], ...stored].map(([, name, place]) => ({
			name: String(name),
			place: String(place),
			busy: 0,
			waiting: 0,
			children: [],
		}));
		await this.pyramid.select(from, to, (cells, firstBin, endBin) => {
			for (const [series, { start, end }] of cells.slices) {
				const frame = frames[series + 1];
				for (let i = start; i < end; i++)
					frame[cells.mean[i] ? "waiting" : "busy"] += cells.countWithin(i, firstBin, endBin) / 1e6;
			}
		});
		// A parent comes before its children, so going backwards adds them up.
		for (let i = stored.length; i >= 0; i--) {
			const frame = frames[i];
			frame.children.sort((a, b) => b.busy + b.waiting - a.busy - a.waiting);
			if (!i || !(frame.busy + frame.waiting)) continue;
			const parent = frames[stored[i - 1][0] + 1];
			parent.busy += frame.busy;
			parent.waiting += frame.waiting;
			parent.children.push(frame);
		}
		return frames[0].children.length ? frames[0] : null;
	}
}
