// The list of lanes. Only the rows in sight exist, so a thousand cost no more than ten.
import { byId, clearedCanvas, effectChip, element, fieldById, rebuild, setText, shortened } from "./dom.js";
import { trackShare } from "./gestures.js";
import { BIN_PX, LanePlot } from "./lane_plot.js";
import { laneChildren, laneTitle, listLanes, onlySource } from "./lane_tree.js";
import { axisTicks } from "./ruler.js";
import { counted, figure, inUnit, lengthText, momentText } from "./words.js";

/** @import { TreeRow } from "./lane_tree.js" */
/** @import { PageState } from "./state.js" */

let nLaneRows = 0;

class LaneRow {
	/**
	 * @param {LanesView} view
	 * @param {Lane} lane
	 */
	constructor(view, lane) {
		const { state } = view;
		this.state = state;
		this.lane = lane;
		this.label = element("div", "label");
		this.canvas = element("canvas", "track");
		this.rate = element("span", "rate");
		this.quality = element("span", "quality");
		this.element = element("div", "row", this.label, this.canvas,
			element("span", "figures", this.rate, this.quality));
		this.element.id = `lane-${nLaneRows++}`;
		this.element.setAttribute("role", "treeitem");
		this.element.onclick = () => state.chooseLane(lane);
		this.label.onclick = () => state.toggleOpen(lane);
		this.canvas.onpointermove = (event) => view.showTip(lane, event);
		this.canvas.onpointerleave = () => { byId("tip").hidden = true; };
	}

	/** @param {string} mixState */
	describe(mixState) {
		const { lane, state: { take } } = this;
		const source = onlySource(lane);
		const nChildren = lane.children.length;
		const inside = nChildren ? counted(nChildren, lane.level === "type" ? "source" : "detail") : "";
		return [
			shortened(laneTitle(lane), (lane.parent?.children ?? take.types).map(laneTitle), "title"),
			element("span", "about", ...(mixState ? [element("span", "state", mixState)] : []),
				...(lane.effect && lane.level !== "detail" ? [effectChip(lane.effect)] : []),
				source ? shortened(source, take.types.map(onlySource), "source") : inside),
		];
	}

	/**
	 * @param {TreeRow} row
	 * @param {number} top
	 */
	place({ depth, isOpen }, top) {
		const { lane, element: row, state } = this;
		const mix = lane.level === "detail" ? undefined : state.live?.mix;
		const mixState = mix?.isMuted(lane) ? "muted" : mix?.isSoloed(lane) ? "solo" : "";
		row.style.top = `${top}px`;
		row.style.setProperty("--depth", `${depth}`);
		row.classList.toggle("muted", mixState === "muted");
		row.setAttribute("aria-level", `${depth + 1}`);
		row.setAttribute("aria-selected", `${lane === state.lane}`);
		if (laneChildren(lane).length)
			row.setAttribute("aria-expanded", `${isOpen}`);
		rebuild(this.label, [mixState, lane.effect, lane.children.length], () => this.describe(mixState));
	}

	/**
	 * @param {number} width
	 * @param {number} height
	 * @param {number[]} grid
	 */
	draw(width, height, grid) {
		const context = clearedCanvas(this.canvas, width, height);
		const { rate, quality } = new LanePlot(this.state, context, width, height).draw(this.lane, grid);
		setText(this.rate, rate);
		setText(this.quality, quality);
	}
}

export class LanesView {
	/** @param {PageState} state */
	constructor(state) {
		const search = fieldById("search");
		this.state = state;
		/** @type {Map<Lane, LaneRow>} */
		this.rows = new Map();
		byId("lanes").onscroll = () => state.changed();
		search.oninput = () => {
			state.query = search.value;
			byId("lanes").scrollTop = 0;
			state.changed();
		};
		search.onkeydown = (event) => {
			if (event.key !== "Enter" && event.key !== "ArrowDown")
				return;
			event.preventDefault();
			byId("lanes").focus();
			state.chooseLane(listLanes(state).find(({ isOpen }) => !isOpen)?.lane);
		};
	}

	/** @param {number} by rows */
	step(by) {
		const listed = listLanes(this.state);
		const at = listed.findIndex(({ lane }) => lane === this.state.lane);
		byId("lanes").focus();
		this.state.chooseLane(listed[Math.min(Math.max(at + by, 0), listed.length - 1)]?.lane);
	}

	/**
	 * @param {Lane} lane
	 * @param {PointerEvent} event
	 */
	showTip(lane, event) {
		const { take, viewport } = this.state;
		const tip = byId("tip");
		const { from, step, count, mean, peak } =
			take.bins(lane, viewport.from, viewport.to, Math.ceil(byId("axis").clientWidth / BIN_PX));
		const at = Math.floor((viewport.timeAt(trackShare(event.clientX)) - from) / step);
		const events = count[at];
		tip.hidden = event.pointerType === "touch" || !(events >= 0);
		if (tip.hidden)
			return;
		setText(tip, [
			momentText(take, from + at * step, step),
			events < 5 ? `${counted(events, "event")} in ${lengthText(step)}` : `${figure(events / step)} a second`,
			...(events ? [`typical ${inUnit(mean[at], lane.unit)}`, `peak ${inUnit(peak[at], lane.unit)}`] : []),
		].join(" · "));

		const { left, top, width } = byId("timeline").getBoundingClientRect();
		tip.style.left = `${Math.max(Math.min(event.clientX - left + 12, width - tip.offsetWidth - 8), 0)}px`;
		tip.style.top = `${event.clientY - top - 36}px`;
	}

	/**
	 * @param {number} top
	 * @param {number} bottom
	 */
	scrollToShow(top, bottom) {
		const list = byId("lanes");
		if (top >= 0 && top < list.scrollTop)
			list.scrollTop = bottom <= list.clientHeight ? 0 : top;
		else if (bottom > list.scrollTop + list.clientHeight)
			list.scrollTop = bottom - list.clientHeight;
	}

	/**
	 * Rows that stay are not moved, since that would end a touch on them.
	 * @param {Lane[]} lanes
	 */
	keepRows(lanes) {
		const earlier = this.rows;
		const parent = byId("rows");
		this.rows = new Map(lanes.map((lane) => [lane, earlier.get(lane) ?? new LaneRow(this, lane)]));
		for (const [lane, row] of earlier)
			if (!this.rows.has(lane))
				row.element.remove();
		return [...this.rows.values()].map((row, i) => {
			if (parent.children[i] !== row.element)
				parent.insertBefore(row.element, parent.children[i] ?? null);
			return row;
		});
	}

	update() {
		const { state } = this;
		const list = byId("lanes");
		const rowHeight = parseFloat(getComputedStyle(list).getPropertyValue("--row-height"));
		const listed = listLanes(state);
		const chosen = listed.findIndex(({ lane }) => lane === state.lane);
		byId("timeline").style.setProperty("--rows-height", `${listed.length * rowHeight}px`);
		if (state.mustShowLane)
			this.scrollToShow(chosen * rowHeight, (chosen + 1) * rowHeight);
		state.mustShowLane = false;
		if (fieldById("search").value !== state.query)
			fieldById("search").value = state.query;

		const first = Math.max(Math.floor(list.scrollTop / rowHeight) - 2, 0);
		const shown = listed.slice(first, Math.ceil((list.scrollTop + list.clientHeight) / rowHeight) + 2);
		const rows = this.keepRows(shown.map(({ lane }) => lane));
		rows.forEach((row, i) => row.place(shown[i], (first + i) * rowHeight));

		const { clientWidth: width = 0, clientHeight: height = 0 } = rows[0]?.canvas ?? {};
		const grid = axisTicks(state, width).map(({ x }) => x);
		for (const row of width ? rows : [])
			row.draw(width, height, grid);
		list.setAttribute("aria-activedescendant", rows[chosen - first]?.element.id ?? "");
		setText(byId("no-lanes"), shown.length ? "" : state.query ? "No lane has that in its name." : "No events.");
	}
}
