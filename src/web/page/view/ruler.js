// Above the lanes: the overview of the whole, the axis, and the buttons that zoom.
import { byId, clearedCanvas, colour, element, rebuild, setText } from "./dom.js";
import { lengthText, momentText } from "./words.js";

/** @import { PageState } from "./state.js" */

const TICK_STEPS_S = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200,
	10800, 21600, 43200];
const TICK_LETTER_PX = 7.5;

/**
 * Round times of day, as many as have room for their labels.
 * @param {PageState} state
 * @param {number} width
 */
export function axisTicks({ take, viewport }, width) {
	const { from, to, span } = viewport;
	/** @type {(step: number) => number} */
	const labelWidth = (step) => momentText(take, to, step).length * TICK_LETTER_PX + 8;
	const step = TICK_STEPS_S.find((each) => each / span * width > labelWidth(each) + 20) ??
		86400 * Math.ceil(span / 86400 / 3);
	const offset = (take.clock(from) ?? from * 1000) / 1000 - from;
	const first = Math.ceil((from + offset) / step - 1e-6) * step - offset;
	return Array.from({ length: Math.floor((to - first) / step) + 1 }, (_, i) => first + i * step).map((time) => {
		const x = viewport.shareOf(time) * width;
		return { x, label: x + labelWidth(step) > width ? "" : momentText(take, time + 1e-4, step) };
	});
}

/** @type {(state: PageState) => number} how far across a zoom by key or button keeps still */
function zoomAnchor({ viewport, selection, position }) {
	const share = viewport.shareOf(selection ? (selection.from + selection.to) / 2 : position ?? NaN);
	if (viewport.isFollowing)
		return 1;
	return share > 0 && share <= 1 ? share : 0.5;
}

export class RulerView {
	/** @param {PageState} state */
	constructor(state) {
		const { viewport } = state;
		this.state = state;
		byId("zoom-in").onclick = () => this.zoom(2);
		byId("zoom-out").onclick = () => this.zoom(0.5);
		byId("zoom-all").onclick = () => {
			viewport.show(state.extent);
			viewport.isFollowing = viewport.isLive;
			state.changed();
		};
	}

	/** @param {number} factor */
	zoom(factor) {
		this.state.viewport.zoom(factor, zoomAnchor(this.state));
		this.state.changed();
	}

	drawOverview() {
		const { take, viewport, extent, position } = this.state;
		const canvas = /** @type {HTMLCanvasElement} */ (byId("overview"));
		const { clientWidth: width, clientHeight: height } = canvas;
		const context = clearedCanvas(canvas, width, height);
		const [top, depth] = [height / 2 - 9, 18];
		/** @type {(time: number) => number} */
		const x = (time) => Math.max((time - extent.from) / (extent.to - extent.from || 1), 0) * (width - 2) + 1;

		context.fillStyle = colour("raised");
		context.fillRect(0, top, width, depth);
		context.fillStyle = colour("trouble");
		for (const { start, end } of take.incidents)
			context.fillRect(x(start) - 1, top + 6, Math.max(x(end) - x(start), 2), depth - 12);
		context.fillStyle = colour("chosen");
		context.strokeStyle = colour("accent");
		context.beginPath();
		context.rect(x(viewport.from), top + 0.5, Math.max(x(viewport.to) - x(viewport.from), 2), depth - 1);
		context.fill();
		context.stroke();
		context.fillStyle = colour("text");
		if (position !== null)
			context.fillRect(x(position) - 0.5, top, 1, depth);
	}

	update() {
		const { take, viewport } = this.state;
		const ticks = axisTicks(this.state, byId("axis").clientWidth);
		const clock = take.clock(viewport.to);
		this.drawOverview();
		rebuild(byId("axis"), ticks, () => ticks.map(({ x, label }) => {
			const tick = element("span", "", label || "\u00a0");
			tick.style.left = `${x}px`;
			return tick;
		}));
		setText(byId("axis-title"), clock === null ? "min:sec" : new Date(clock).toISOString().slice(0, 10));
		setText(byId("span"), `${lengthText(viewport.span)} shown`);
	}
}
