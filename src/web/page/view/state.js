// What the reader has chosen, and what each action does to that. The views only draw it.
import { announce } from "./dom.js";
import { findLane, partnerLane } from "./find_lane.js";
import { LIVE_VIEW_S, Viewport } from "./viewport.js";
import { laneText } from "./words.js";

/** @import { TimeRange } from "./viewport.js" */

const RUN_UP_S = 1; // a change is heard against what came before it

/** @type {(incident: Incident) => string} the same while it goes on */
export const incidentKey = ({ start, causes }) => JSON.stringify([start, causes[0]?.type, causes[0]?.source]);

export class PageState {
	/**
	 * @param {Take[]} takes
	 * @param {Live | null} live
	 */
	constructor(takes, live) {
		this.takes = takes;
		this.live = live;
		this.side = takes.length - 1;
		this.viewport = new Viewport(() => this.extent, Boolean(live));
		/** @type {number | null} It may be past the end of the shorter run, where no player can go. */
		this.position = live ? null : this.take.from;
		this.wasPlaying = false;
		/** @type {TimeRange | null} */
		this.selection = null;
		/** @type {Lane | undefined} */
		this.lane = undefined;
		/** @type {Set<Lane>} */
		this.opened = new Set();
		/** @type {Set<Lane>} the types of the chosen incident, which come first */
		this.raised = new Set();
		this.query = "";
		this.chosenKey = "";
		this.mustShowLane = false;
		/** @type {{update(): void}[]} */
		this.views = [];
		this.frame = 0;
		for (const take of takes)
			take.onChange = () => this.changed();
	}

	get take() {
		return this.takes[this.side];
	}

	/** @returns {Take | undefined} */
	get otherTake() {
		return this.takes[1 - this.side];
	}

	/** Two runs share one scale, which is the longer one's. */
	get extent() {
		const { from } = this.take;
		return { from, to: from + Math.max(...this.takes.map((take) => take.to - take.from)) };
	}

	/** What turns a time of this take into the same moment of the other. */
	get otherShift() {
		return (this.otherTake ?? this.take).from - this.take.from;
	}

	/** The lane under the inspector: the chosen one, or else the busiest with durations, once there is a range. */
	get inspectedLane() {
		const { types } = this.take;
		if (this.lane || (this.live && !this.selection))
			return this.lane;
		return types.find(({ unit }) => unit === "duration") ?? types.at(0);
	}

	get isPlaying() {
		return this.take.player?.isPlaying ?? false;
	}

	changed() {
		this.frame ||= requestAnimationFrame(() => this.draw());
	}

	draw() {
		cancelAnimationFrame(this.frame);
		this.frame = 0;
		this.followPlayer();
		this.viewport.confine();
		// A server that starts again has new lanes. Mute must not fall on one that is merely alike.
		if (this.live && this.lane) {
			const found = findLane(this.take, this.lane);
			this.lane = found && laneText(found) === laneText(this.lane) ? found : undefined;
		}
		for (const view of this.views)
			view.update();
		if (this.isPlaying)
			this.changed();
	}

	followPlayer() {
		const { player } = this.take;
		const { viewport, position } = this;
		if (player && (player.isPlaying || this.wasPlaying)) {
			this.position = player.time;
			// The view goes along, unless the reader has moved it away.
			if (player.isPlaying && position !== null && position >= viewport.from && position <= viewport.to)
				viewport.reveal(Math.max(player.time, viewport.from));
		}
		this.wasPlaying = this.isPlaying;
	}

	/** @param {number} time */
	seek(time) {
		const { from, to } = this.extent;
		const { player } = this.take;
		this.position = Math.min(Math.max(time, from), to);
		if (this.position >= this.take.to)
			player?.pause();
		player?.seek(Math.min(this.position, this.take.to));
		this.wasPlaying = this.isPlaying;
		this.viewport.reveal(this.position);
		this.changed();
	}

	/** @param {number} [until] */
	play(until) {
		const { player, from, to } = this.take;
		if (!player)
			return;
		if (this.position === null || this.position >= to)
			this.seek(this.live ? this.viewport.from : from);
		announce(player.play(until).finally(() => this.changed()));
	}

	togglePlay() {
		if (this.isPlaying)
			this.take.player?.pause();
		else
			this.play();
		this.changed();
	}

	/** @param {TimeRange} range */
	playRange({ from, to }) {
		this.seek(from);
		this.play(to);
	}

	/** @param {TimeRange | null} range */
	select(range) {
		const { from, to } = this.extent;
		const start = range ? Math.max(Math.min(range.from, range.to), from) : 0;
		const end = range ? Math.min(Math.max(range.from, range.to), to) : 0;
		this.selection = start < end ? { from: start, to: end } : null;
		this.viewport.isFollowing &&= !this.selection;
		this.changed();
	}

	/** @param {Lane | undefined} lane */
	chooseLane(lane) {
		this.lane = lane;
		this.mustShowLane = true;
		this.changed();
	}

	/** @param {Lane} lane */
	toggleOpen(lane) {
		if (!this.opened.delete(lane))
			this.opened.add(lane);
		this.changed();
	}

	/**
	 * Brings the lanes of some changes to the top, and opens the way to one of them.
	 * @param {Change[]} changes
	 * @param {Change | undefined} chosen
	 */
	showChanges(changes, chosen) {
		const lane = chosen && findLane(this.take, chosen);
		// A type's lane stands for its only source.
		const shown = lane?.level === "source" && lane.parent?.children.length === 1 ? lane.parent : lane;
		this.query = "";
		this.raised = new Set(changes.flatMap(({ type }) => this.take.types.filter((each) => each.type === type)));
		this.opened.clear();
		for (let parent = shown?.parent; parent; parent = parent.parent)
			this.opened.add(parent);
		this.chooseLane(shown);
	}

	/**
	 * @param {Incident} incident
	 * @param {number} [index] of one of its causes
	 */
	showIncident(incident, index = 0) {
		const length = Math.max(incident.end - incident.start, 1);
		const margin = Math.max(length * 0.6, 4);
		const at = index ? incident.causes[index].at : incident.start;
		this.chosenKey = `${incidentKey(incident)} ${index}`;
		this.showChanges(incident.causes, incident.causes[index]);
		this.select({ from: incident.start, to: incident.start + length });
		this.viewport.show({ from: incident.start - margin, to: incident.start + length + margin });
		this.seek(at - RUN_UP_S);
	}

	/**
	 * @param {Incident} incident
	 * @param {number} [index]
	 */
	playIncident(incident, index) {
		this.showIncident(incident, index);
		this.play(this.live ? incident.end + RUN_UP_S : undefined);
	}

	/**
	 * To the next incident in time, or the one before: from the chosen one while the position is in it.
	 * @param {1 | -1} direction
	 */
	stepIncident(direction) {
		const position = this.position ?? this.take.to;
		const byTime = [...this.take.incidents].sort((a, b) => a.start - b.start);
		const ahead = direction > 0 ? byTime : byTime.reverse();
		const at = ahead.findIndex((each) => this.chosenKey.startsWith(incidentKey(each)) &&
			position >= each.start - 2 * RUN_UP_S && position <= each.end);
		const next = at >= 0 ? ahead[at + 1] : ahead.find(({ start }) => (start - position) * direction >= 0);
		if (next)
			this.showIncident(next);
	}

	/**
	 * Goes to the same moment and the same lanes of the other run.
	 * @param {number} side
	 */
	switchTo(side) {
		if (side === this.side || !this.takes[side])
			return;
		this.followPlayer();

		const { isPlaying, otherShift, otherTake, selection } = this;
		/** @type {(lanes: Set<Lane>) => Set<Lane>} */
		const partners = (lanes) => new Set([...lanes].flatMap((lane) => partnerLane(otherTake, lane) ?? []));
		const from = this.viewport.from + otherShift;
		const position = (this.position ?? this.take.from) + otherShift;

		this.take.player?.pause();
		this.side = side;
		this.opened = partners(this.opened);
		this.raised = partners(this.raised);
		this.lane &&= findLane(this.take, this.lane);
		this.selection = selection && { from: selection.from + otherShift, to: selection.to + otherShift };
		this.seek(position);
		this.viewport.from = from;
		if (isPlaying && position < this.take.to)
			this.play();
	}

	returnToNow() {
		this.take.player?.pause();
		this.position = this.selection = null;
		this.wasPlaying = false;
		this.chosenKey = "";
		this.viewport.isFollowing = true;
		this.viewport.span = LIVE_VIEW_S;
		this.changed();
	}
}
