// The stretch of time that the lanes show.

const VIEW_MIN_S = 0.1;
export const LIVE_VIEW_S = 60;

/** @typedef {{from: number, to: number}} TimeRange */

export class Viewport {
	/**
	 * @param {() => TimeRange} extent all that could be shown
	 * @param {boolean} isLive
	 */
	constructor(extent, isLive) {
		this.extent = extent;
		this.isLive = isLive;
		this.isFollowing = isLive;
		this.from = extent().from;
		this.span = isLive ? LIVE_VIEW_S : Infinity;
		this.confine();
	}

	get to() {
		return this.from + this.span;
	}

	/** Call it whenever the extent may have changed. */
	confine() {
		const { from, to } = this.extent();
		const widest = Math.max(to - from, this.isLive ? LIVE_VIEW_S : VIEW_MIN_S);
		const earliest = this.isLive ? to - widest : from;

		this.span = Math.min(Math.max(this.span, VIEW_MIN_S), widest);
		this.from = this.isFollowing ? to - this.span : Math.max(Math.min(this.from, to - this.span), earliest);
	}

	/** @param {TimeRange} range */
	show({ from, to }) {
		this.span = Math.max(to - from, VIEW_MIN_S);
		this.from = (from + to - this.span) / 2;
		this.isFollowing = false;
		this.confine();
	}

	/**
	 * @param {number} factor above 1 zooms in
	 * @param {number} share how far across the place is that stays put
	 */
	zoom(factor, share) {
		const span = Math.max(this.span / factor, VIEW_MIN_S);
		this.from += (this.span - span) * share;
		this.span = span;
		this.isFollowing &&= factor < 1 || share > 0.9;
		this.confine();
	}

	/** @param {number} spans */
	pan(spans) {
		this.from += spans * this.span;
		this.isFollowing = this.isLive && spans >= 0 && this.to >= this.extent().to;
		this.confine();
	}

	/** @param {number} time */
	reveal(time) {
		if (time < this.from || time > this.to)
			this.show({ from: time - this.span * 0.1, to: time + this.span * 0.9 });
	}

	/** @param {number} share */
	timeAt(share) {
		return this.from + share * this.span;
	}

	/** @param {number} time */
	shareOf(time) {
		return (time - this.from) / this.span;
	}
}
