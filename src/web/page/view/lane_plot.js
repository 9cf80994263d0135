// One lane's track: bars for the rate, a line for the typical quality, dots for the peaks.
import { colour } from "./dom.js";
import { laneHolds, partnerLane } from "./find_lane.js";
import { inUnit, roughFigure } from "./words.js";

/** @import { PageState } from "./state.js" */
/** @typedef {ReturnType<typeof binsExtent>} BinsExtent */

export const BIN_PX = 3;
const QUALITY_SPAN_MIN = 0.1; // a fivefold duration, so that noise stays flat
const PLOT_MARGIN_PX = 5;

/** @param {Bins} bins */
function binsExtent({ count, mean, peak, step }) {
	const extent = { events: 0, seconds: 0, topCount: 0, step, low: Infinity, high: -Infinity };
	for (let i = 0; i < count.length; i++) {
		extent.seconds += Number.isNaN(count[i]) ? 0 : step;
		if (count[i] > 0) {
			extent.events += count[i];
			extent.topCount = Math.max(extent.topCount, count[i]);
			extent.low = Math.min(extent.low, mean[i]);
			extent.high = Math.max(extent.high, peak[i]);
		}
	}
	return extent;
}

/**
 * What a track shows, in words. It is also the track's scale.
 * @param {BinsExtent} extent
 * @param {Unit} unit
 */
function extentTexts({ events, seconds, topCount, step, low, high }, unit) {
	if (!events)
		return { rate: seconds ? "no events" : "", quality: "" };

	const [least, most] = [inUnit(low, unit), inUnit(high, unit)];
	// One event in a short bin is no rate.
	const top = topCount >= 5 ? `, up to ${roughFigure(topCount / step)}` : "";
	const quality = least === most ? least : `${least} to ${most}`;
	return { rate: `${roughFigure(events / seconds)}/s${top}`, quality };
}

export class LanePlot {
	/**
	 * @param {PageState} state
	 * @param {CanvasRenderingContext2D} context
	 * @param {number} width
	 * @param {number} height
	 */
	constructor(state, context, width, height) {
		this.state = state;
		this.context = context;
		this.width = width;
		this.height = height;
	}

	/** @param {number} time */
	x(time) {
		return this.state.viewport.shareOf(time) * this.width;
	}

	/**
	 * At least two pixels wide, also at the very end.
	 * @param {number} from
	 * @param {number} to
	 * @param {string} name of a colour
	 * @param {number} [depth]
	 */
	band(from, to, name, depth = this.height) {
		const [left, right] = [Math.max(this.x(from), 0), Math.min(this.x(to), this.width)];
		this.context.fillStyle = colour(name);
		if (right >= left)
			this.context.fillRect(Math.min(left, this.width - 2), 0, Math.max(right - left, 2), depth);
	}

	/**
	 * Stripes where nothing is known, which must not look like silence.
	 * @param {number} from
	 * @param {number} to
	 */
	hatch(from, to) {
		const { context, height } = this;
		const [left, right] = [Math.max(this.x(from), 0), Math.min(this.x(to), this.width)];
		if (right - left < 2)
			return;
		context.save();
		context.beginPath();
		context.rect(left, 0, right - left, height);
		context.clip();
		context.beginPath();
		for (let x = left - left % 8 - height; x < right; x += 8) {
			context.moveTo(x, height);
			context.lineTo(x + height, 0);
		}
		context.strokeStyle = colour("line");
		context.lineWidth = 1;
		context.stroke();
		context.restore();
	}

	/** @param {Bins} bins */
	drawUnknown({ from, step, count }) {
		const { take } = this.state;
		this.hatch(-Infinity, take.from);
		this.hatch(take.to, Infinity);
		for (const gap of take.gaps)
			this.hatch(gap.from, gap.to);
		for (let i = 0; i < count.length; i++) {
			const first = i;
			while (Number.isNaN(count[i]))
				i++;
			if (i > first)
				this.hatch(from + first * step, from + i * step);
		}
	}

	/**
	 * @param {Bins} bins
	 * @param {number} topRate
	 */
	drawRate({ from, step, count }, topRate) {
		const { context, height } = this;
		context.fillStyle = colour("rate");
		for (let i = 0; i < count.length; i++) {
			if (!(count[i] > 0))
				continue;

			const [left, right] = [Math.floor(this.x(from + i * step)), Math.floor(this.x(from + (i + 1) * step))];
			const tall = Math.max(count[i] / step / topRate * (height - PLOT_MARGIN_PX) * 0.8, 1.5);
			context.fillRect(left, height - tall, Math.max(right - left, 1), tall);
		}
	}

	/**
	 * @param {Bins} bins
	 * @param {(quality: number) => number} y
	 * @param {number | null} shift if they are of the other run, which is drawn faintly
	 */
	drawQuality({ from, step, count, mean, peak }, y, shift) {
		const { context } = this;
		const half = Math.max(step / this.state.viewport.span * this.width / 2, 1);
		/** @type {(i: number, direction: number) => boolean} The line crosses a few empty bins, but no pause. */
		const isJoined = (i, direction) => count[i + direction] > 0 || (half < BIN_PX &&
			(count[i + 2 * direction] > 0 || count[i + 3 * direction] > 0 || count[i + 4 * direction] > 0));
		context.fillStyle = context.strokeStyle = colour(shift === null ? "quality" : "quiet");
		context.lineWidth = shift === null ? 1.5 : 1;
		context.lineJoin = "round";
		context.globalAlpha = 0.55;
		context.beginPath();
		for (let i = 0; i < count.length; i++) {
			if (!(count[i] > 0))
				continue;

			const x = this.x(from + (i + 0.5) * step - (shift ?? 0));
			if (isJoined(i, -1))
				context.lineTo(x, y(mean[i]));
			else
				context.moveTo(x - half, y(mean[i]));
			if (!isJoined(i, 1))
				context.lineTo(x + half, y(mean[i]));
			if (shift === null && y(mean[i]) - y(peak[i]) > 2)
				context.fillRect(x - 0.75, y(peak[i]) - 0.75, 1.5, 1.5);
		}
		context.globalAlpha = shift === null ? 1 : 0.8;
		context.stroke();
		context.globalAlpha = 1;
	}

	/** @param {Lane} lane */
	drawIncidents(lane) {
		for (const { end, causes } of this.state.take.incidents) {
			const at = Math.min(...causes.filter((cause) => laneHolds(lane, cause)).map((cause) => cause.at));
			if (at === Infinity)
				continue;
			if (!this.state.selection)
				this.band(at, Math.max(end, at), "trouble-wash");
			this.band(at, Math.max(end, at), "trouble", 3);
		}
	}

	drawCursor() {
		const { selection, position } = this.state;
		const { context, height } = this;
		if (selection) {
			this.band(selection.from, selection.to, "chosen");
			context.fillStyle = colour("accent");
			for (const edge of [selection.from, selection.to])
				context.fillRect(Math.round(this.x(edge)) - 0.5, 0, 1, height);
		}
		context.fillStyle = colour("text");
		if (position !== null)
			context.fillRect(this.x(position) - 0.75, 0, 1.5, height);
	}

	/**
	 * In a comparison both runs have the same scales, so that a switch shows the change.
	 * @param {Lane} lane
	 * @param {number[]} grid
	 */
	draw(lane, grid) {
		const { take, otherTake, otherShift, viewport: { from, to } } = this.state;
		const nBins = Math.ceil(this.width / BIN_PX);
		const bins = take.bins(lane, from, to, nBins);
		const partner = partnerLane(otherTake, lane);
		const other = partner && otherTake?.bins(partner, from + otherShift, to + otherShift, nBins);
		const extents = (other ? [bins, other] : [bins]).map(binsExtent);
		const low = Math.min(...extents.map((each) => each.low));
		const high = Math.max(...extents.map((each) => each.high));
		const scale = (this.height - 2 * PLOT_MARGIN_PX) / Math.max(high - low, QUALITY_SPAN_MIN);
		/** @type {(quality: number) => number} */
		const y = (quality) => this.height / 2 - (quality - (low + high) / 2) * scale;

		this.context.fillStyle = colour("raised");
		for (const x of grid)
			this.context.fillRect(Math.round(x), 0, 1, this.height);
		this.drawUnknown(bins);
		this.drawRate(bins, Math.max(...extents.map(({ topCount, step }) => topCount / step)));
		this.drawIncidents(lane);
		if (other)
			this.drawQuality(other, y, otherShift);
		this.drawQuality(bins, y, null);
		this.drawCursor();
		return extentTexts(extents[0], lane.unit);
	}
}
