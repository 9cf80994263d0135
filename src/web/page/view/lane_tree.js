// Which lanes are listed, and in what order.

/** @import { PageState } from "./state.js" */
/** @typedef {{lane: Lane, depth: number, isOpen: boolean}} TreeRow */

const laneOrder = new Intl.Collator("en", { numeric: true });

/** @type {(lane: Lane) => string} */
export const laneTitle = (lane) => lane.detail || lane.source || lane.type;

/** @type {(lane: Lane) => string} */
export const onlySource = (lane) => lane.level === "type" && lane.children.length === 1 ? lane.children[0].source : "";

/** @type {(lane: Lane) => Lane[]} A type's lane stands for its only source, and opens straight into the details. */
export const laneChildren = (lane) => onlySource(lane) ? lane.children[0].children : lane.children;

/**
 * A search lists each lane whose names hold all of its words, and the way to it.
 * @param {PageState} state
 * @returns {TreeRow[]}
 */
export function listLanes({ take, live, opened, raised, query }) {
	const words = query.toLowerCase().split(/\s+/).filter(Boolean);
	/** @type {(lane: Lane) => boolean} */
	const matches = (lane) => {
		const names = `${lane.type}@${lane.source || onlySource(lane)} ${lane.detail} ${lane.effect}`.toLowerCase();
		return words.every((word) => names.includes(word));
	};
	// Live lanes keep their places, whichever is the busiest just now.
	/** @type {(lanes: Lane[]) => Lane[]} */
	const ordered = (lanes) => live ? [...lanes].sort((a, b) => laneOrder.compare(laneTitle(a), laneTitle(b))) : lanes;
	/** @type {(lane: Lane, depth: number, isWanted: boolean) => TreeRow[]} */
	const rowsOf = (lane, depth, isWanted) => {
		const isListed = isWanted || matches(lane);
		if (isListed && !opened.has(lane))
			return [{ lane, depth, isOpen: false }];

		const inside = ordered(laneChildren(lane)).flatMap((child) => rowsOf(child, depth + 1, isListed));
		return isListed || inside.length ? [{ lane, depth, isOpen: true }, ...inside] : [];
	};
	const first = [...raised].filter((lane) => take.types.includes(lane));
	return [...first, ...ordered(take.types).filter((lane) => !raised.has(lane))]
		.flatMap((lane) => rowsOf(lane, 0, !words.length));
}
