// Mouse, wheel and touch on the overview, the axis and the lanes' tracks.
import { byId } from "./dom.js";

/** @import { PageState } from "./state.js" */

const DRAG_MIN_PX = 5;

/** @type {(clientX: number) => number} */
export function trackShare(clientX) {
	const { left, width } = byId("axis").getBoundingClientRect();
	return (clientX - left) / width;
}

/** @type {(event: Event) => HTMLElement | null} */
const trackOf = (event) => /** @type {HTMLElement} */ (event.target).closest(".track");

/**
 * @param {PageState} state
 * @param {WheelEvent} event
 */
function takeWheel(state, event) {
	const track = trackOf(event);
	const scale = event.deltaMode ? 30 : 1;
	const across = (event.shiftKey ? event.deltaX || event.deltaY : event.deltaX) * scale;
	if (!track)
		return;
	if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
		state.viewport.pan(across / track.clientWidth);
	} else if (event.ctrlKey || event.metaKey || track.closest("#ruler")) {
		// A pinch on a trackpad comes as small turns of the wheel, with Ctrl.
		const turn = Math.min(Math.max(event.deltaY * scale, -40), 40);
		state.viewport.zoom(2 ** (-turn / 80), trackShare(event.clientX));
	} else {
		return;
	}
	event.preventDefault();
	state.changed();
}

class TrackPointers {
	/** @param {PageState} state */
	constructor(state) {
		this.state = state;
		/** @type {Map<number, number>} how far across each is */
		this.shares = new Map();
		this.press = { x: 0, time: 0, action: "", hasMoved: false };
	}

	/** @param {PointerEvent} event */
	down(event) {
		const track = trackOf(event);
		if (!track || event.button)
			return;

		const share = trackShare(event.clientX);
		const pans = event.pointerType === "touch" && track.id !== "axis";
		const action = track.id === "overview" ? "centre" : pans ? "pan" : "select";
		if (event.isPrimary)
			this.shares.clear();
		this.shares.set(event.pointerId, share);
		this.press = this.shares.size > 1 ? { ...this.press, action: "pan", hasMoved: true } :
			{ x: event.clientX, time: this.state.viewport.timeAt(share), action, hasMoved: action === "centre" };
		this.move(event);
	}

	/** @param {PointerEvent} event */
	move(event) {
		const { state, shares, press } = this;
		const { viewport, extent } = state;
		const before = shares.get(event.pointerId);
		press.hasMoved ||= before !== undefined && Math.abs(event.clientX - press.x) >= DRAG_MIN_PX;
		if (before === undefined || !press.hasMoved)
			return;

		const share = trackShare(event.clientX);
		const other = [...shares].find(([id]) => id !== event.pointerId)?.[1];
		shares.set(event.pointerId, share);
		if (other !== undefined)
			viewport.zoom(Math.max(Math.abs(share - other), 0.02) / Math.max(Math.abs(before - other), 0.02), other);
		else if (press.action === "centre")
			viewport.pan(viewport.shareOf(extent.from + share * (extent.to - extent.from)) - 0.5);
		else if (press.action === "pan")
			viewport.pan(before - share);
		else
			state.select({ from: press.time, to: viewport.timeAt(Math.min(Math.max(share, 0), 1)) });
		state.changed();
	}

	/** @param {PointerEvent} event */
	up(event) {
		if (this.shares.delete(event.pointerId) && !this.press.hasMoved && event.type === "pointerup")
			this.state.seek(this.press.time);
	}
}

/** @param {PageState} state */
export function takeGestures(state) {
	const pointers = new TrackPointers(state);
	byId("timeline").addEventListener("wheel", (event) => takeWheel(state, event), { passive: false });
	byId("timeline").addEventListener("pointerdown", (event) => pointers.down(event));
	addEventListener("pointermove", (event) => pointers.move(event));
	addEventListener("pointerup", (event) => pointers.up(event));
	addEventListener("pointercancel", (event) => pointers.up(event));
}
