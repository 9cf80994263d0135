// The lists of incidents and of a comparison's changes.
import { buttonChoice, byId, effectChip, element, named, rebuild, summaryText } from "./dom.js";
import { findLane } from "./find_lane.js";
import { growthText, incidentWhen } from "./finding.js";
import { incidentKey } from "./state.js";

/** @import { PageState } from "./state.js" */

const CAUSES_SHOWN = 3; // until the incident is chosen

/**
 * @param {PageState} state
 * @param {Change} change
 * @param {{key: string, className?: string, lead?: Node[], summary?: string, choose: () => void}} card
 */
function changeButton(state, change, { key, className = "", lead = [], summary = change.summary, choose }) {
	const effect = findLane(state.take, change)?.effect;
	const button = element("button", className, ...lead, summaryText(summary),
		element("span", "where hint", named(change.source, "source"), ...(effect ? [effectChip(effect)] : [])),
		...(change.note && !className ? [named(change.note, "note hint")] : []));
	Object.assign(button.dataset, { key, playback: "" });
	button.setAttribute("aria-current", `${key === state.chosenKey}`);
	button.onclick = () => {
		choose();
		byId("timeline").scrollIntoView({ block: "nearest" });
	};
	return button;
}

/**
 * @param {PageState} state
 * @param {Incident} incident
 */
function incidentCard(state, incident) {
	const key = incidentKey(incident);
	const shown = state.chosenKey.startsWith(key) ? incident.causes : incident.causes.slice(0, CAUSES_SHOWN);
	const when = element("span", "when hint", incidentWhen(state.take, incident),
		...(incident.ongoing && state.live ? [" · ", element("span", "ongoing", "going on")] : []),
		shown.length < incident.causes.length ? ` · ${incident.causes.length} changes` : "");
	return element("li", "", ...shown.map((cause, i) => changeButton(state, cause, {
		key: `${key} ${i}`,
		...(i ? { className: "further" } : { lead: [when], summary: incident.summary }),
		choose: () => state.playIncident(incident, i),
	})));
}

/**
 * @param {PageState} state
 * @param {HTMLElement} list
 * @param {Incident[]} incidents
 * @param {string} none what to say if there are none
 */
export function listIncidents(state, list, incidents, none) {
	const shown = incidents.map(({ start, end, summary, repeats, ongoing, causes }) =>
		[start, Math.round(end - start), summary, repeats, ongoing, causes.length]);
	// A button that is replaced while it is held gets no click.
	if (state.live && list.matches(":active"))
		return;
	rebuild(list, [shown, state.chosenKey, state.side, state.take.types.length], () => incidents.length || !none ?
		incidents.map((incident) => incidentCard(state, incident)) : [element("li", "empty", none)]);
}

export class IncidentsView {
	/** @param {PageState} state */
	constructor(state) {
		this.state = state;
		this.isByTime = Boolean(state.live);
		this.showOrder = buttonChoice("order", (index) => {
			this.isByTime = index === 1;
			state.changed();
		});
	}

	update() {
		const { take, live } = this.state;
		const newestFirst = live ? -1 : 1;
		byId("order").hidden = take.incidents.length < 2;
		this.showOrder(Number(this.isByTime));
		listIncidents(this.state, byId("incidents"),
			this.isByTime ? [...take.incidents].sort((a, b) => (a.start - b.start) * newestFirst) : take.incidents,
			live ? "None so far. One appears here as it opens." : "No incident in this run.");
	}
}

export class ChangesView {
	/**
	 * @param {PageState} state
	 * @param {Comparison} comparison
	 */
	constructor(state, { causes, functions }) {
		this.state = state;
		this.causes = causes;
		this.functions = functions;
	}

	/** @param {number} index */
	choose(index) {
		const { state } = this;
		const cause = this.causes[index];
		if (!findLane(state.take, cause))
			state.switchTo(1 - state.side);
		state.chosenKey = `change ${index}`;
		state.showChanges([cause], cause);
	}

	update() {
		const { state, causes, functions } = this;
		rebuild(byId("changes"), state.chosenKey, () => [
			...causes.map((cause, i) => element("li", "",
				changeButton(state, cause, { key: `change ${i}`, choose: () => this.choose(i) }))),
			...functions.map((growth) => element("li", "growth", named(growthText(growth)))),
			...(causes.length || functions.length ? [] : [element("li", "empty", "Nothing beyond chance.")]),
		]);
	}
}
