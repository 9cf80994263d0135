// The keys that work anywhere on the page.
import { byId } from "./dom.js";

/** @import { LanesView } from "./lanes.js" */
/** @import { PageState } from "./state.js" */

/** @type {Record<string, string>} keys that stand for a button */
const KEY_BUTTONS = { "+": "zoom-in", "=": "zoom-in", "-": "zoom-out", "f": "zoom-all", "z": "range-zoom" };
/** @type {Record<string, string>} */
const LIVE_KEY_BUTTONS = { "l": "listen", "w": "explain", ".": "now" };
/** @type {Record<string, string>} */
const MIX_KEY_BUTTONS = { m: "mute", s: "solo", u: "restore" };

/**
 * Seeks by a twentieth of the view. With Shift, the selection follows.
 * @param {PageState} state
 * @param {1 | -1} direction
 * @param {boolean} selects
 */
function nudgePosition(state, direction, selects) {
	state.followPlayer();

	const { selection, viewport } = state;
	const from = state.position ?? viewport.to;
	const to = from + direction * viewport.span / 20;
	const anchor = selection?.to === from ? selection.from : selection?.from === from ? selection.to : from;
	state.seek(to);
	if (selects)
		state.select({ from: anchor, to });
}

/**
 * @param {PageState} state
 * @param {LanesView} lanes
 * @param {KeyboardEvent} event
 * @returns {(() => unknown) | undefined}
 */
function keyAction(state, lanes, event) {
	const { live, lane } = state;
	const key = event.key.toLowerCase();
	const button = KEY_BUTTONS[key] ?? (live && LIVE_KEY_BUTTONS[key]) ??
		(live?.connection.mayControl ? MIX_KEY_BUTTONS[key] : undefined);
	/** @type {Record<string, () => unknown>} */
	const inLanes = {
		enter: () => lane && state.toggleOpen(lane),
		home: () => lanes.step(-Infinity),
		end: () => lanes.step(Infinity),
		pageup: () => lanes.step(-10),
		pagedown: () => lanes.step(10),
	};
	/** @type {Record<string, () => unknown>} */
	const actions = {
		...(event.target === byId("lanes") ? inLanes : {}),
		" ": () => state.position === null ? byId("listen").click() : state.togglePlay(),
		"arrowleft": () => nudgePosition(state, -1, event.shiftKey),
		"arrowright": () => nudgePosition(state, 1, event.shiftKey),
		"arrowup": () => lanes.step(-1),
		"arrowdown": () => lanes.step(1),
		"[": () => state.viewport.pan(-0.25),
		"]": () => state.viewport.pan(0.25),
		"0": () => state.seek(state.take.from),
		"n": () => state.stepIncident(1),
		"p": () => state.stepIncident(-1),
		"b": () => state.switchTo(1 - state.side),
		"/": () => byId("search").focus(),
		"escape": () => state.select(null),
	};
	return button ? () => byId(button).click() : actions[key];
}

/**
 * @param {PageState} state
 * @param {LanesView} lanes
 */
export function takeKeys(state, lanes) {
	let cameByTab = false;
	/**
	 * Space plays and pauses, unless Tab has led to a control that has another job.
	 * @type {(event: KeyboardEvent) => boolean}
	 */
	const belongsToTarget = ({ key, target }) => {
		const control = /** @type {HTMLElement} */ (target);
		return control.matches("input:not([type=range]), select") || (control.matches("input") && key.length > 1) ||
			(key === " " && cameByTab && control.matches("summary, button:not([data-playback])"));
	};

	addEventListener("pointerdown", () => { cameByTab = false; });
	document.addEventListener("keydown", (event) => {
		cameByTab ||= event.key === "Tab";
		// AltGr, which some keyboards need for [ and ], comes as Ctrl with Alt.
		if (event.metaKey || event.ctrlKey !== event.altKey || belongsToTarget(event))
			return;

		const action = keyAction(state, lanes, event);
		if (!action)
			return;
		event.preventDefault();
		action();
		state.changed();
	});
	document.addEventListener("keyup", (event) => {
		if (event.key === " " && !belongsToTarget(event))
			event.preventDefault();
	});
}
