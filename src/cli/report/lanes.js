// One cog over time. Its bins are [count, mean quality, peak]; its scales hold for both recordings.

const QUALITY_RANGE_MIN = 0.2;

const binSeconds = (input) => input.seconds / input.rest.length;

class Lane {
	// span is the seconds of input that its width stands for.
	constructor(row, inputs, span) {
		Object.assign(this, { row, inputs, span });
		const busy = row.flatMap((cog, side) => (cog?.lane ?? []).filter(([count]) => count)
			.map(([count, mean, peak]) => ({ rate: count / binSeconds(inputs[side]), mean, peak })));
		const low = Math.min(1, ...busy.map((bin) => bin.mean));
		const high = Math.max(low, ...busy.map((bin) => bin.peak));
		const margin = Math.max(QUALITY_RANGE_MIN - (high - low), 0) / 2;
		this.topRate = Math.max(0, ...busy.map((bin) => bin.rate));
		this.low = Math.max(low - margin, 0);
		this.high = Math.min(high + margin, 1);

		this.canvas = element("canvas", "");
		this.canvas.setAttribute("role", "img");
		this.scale = element("span", "scale");
		this.rate = element("span", "rate");
		this.quality = element("span", "quality");
		this.label = element("div", "label");
		this.track = element("div", "track", this.canvas, this.scale);
		this.element = element("div", "lane", this.label, this.track);
	}

	show(side) {
		this.input = this.inputs[side];
		this.cog = this.row[side];
		const { type, source } = this.cog ?? this.row.find(Boolean);
		this.label.replaceChildren(element("strong", "", named(type)), named(source, "quiet"),
			element("span", "", this.rate, " ", this.quality));
		if (this.cog?.lane)
			this.scale.textContent = `to ${figure(this.topRate)}/s · ` +
				`${inUnit(this.low, this.cog.unit)}–${inUnit(this.high, this.cog.unit)}`;
		else
			this.scale.textContent = this.cog || !listsEveryCog(this.input) ? "no lane in this recording" : "not in this recording";
		this.canvas.setAttribute("aria-label", `Rate and quality of ${visible(type)} over time`);
	}

	follow(seconds) {
		const [count, mean] = this.cog?.lane?.[Math.floor(seconds / binSeconds(this.input))] ?? [];
		this.rate.textContent = count === undefined ? "–" : `${figure(count / binSeconds(this.input))}/s`;
		this.quality.textContent = count ? inUnit(mean, this.cog.unit) : "";
	}

	draw() {
		const { clientWidth: width, clientHeight: height } = this.canvas;
		this.canvas.width = width * devicePixelRatio;
		this.canvas.height = height * devicePixelRatio;
		if (!this.cog?.lane)
			return;

		const pen = this.canvas.getContext("2d");
		const colour = (name) => getComputedStyle(this.canvas).getPropertyValue(name);
		const step = width * binSeconds(this.input) / this.span;
		const room = height - 14;
		const level = (quality) => height - 2 - (room - 2) * (quality - this.low) / (this.high - this.low);
		const [bars, line, peaks] = [new Path2D(), new Path2D(), new Path2D()];
		this.cog.lane.forEach(([count, mean, peak], i, bins) => {
			if (!count)
				return;
			const bar = Math.max(room * count / binSeconds(this.input) / this.topRate, 1);
			bars.rect(i * step, height - bar, step, bar);
			if (!bins[i - 1]?.[0])
				line.moveTo(i * step, level(mean));
			line.lineTo((i + 0.5) * step, level(mean));
			if (!bins[i + 1]?.[0])
				line.lineTo(i * step + Math.max(step, 1.5), level(mean));
			peaks.rect((i + 0.5) * step - 0.75, level(peak) - 0.75, 1.5, 1.5);
		});
		pen.scale(devicePixelRatio, devicePixelRatio);
		pen.globalAlpha = 0.5;
		pen.fillStyle = colour("--rate");
		pen.fill(bars);
		pen.fillStyle = pen.strokeStyle = colour("--quality");
		pen.fill(peaks);
		pen.globalAlpha = 1;
		pen.lineWidth = 1.5;
		pen.lineJoin = "round";
		pen.stroke(line);

		pen.fillStyle = colour("--surprise");
		for (const { time } of this.input.surprises.filter(({ cog }) => this.input.cogs[cog] === this.cog))
			pen.fill(new Path2D(`M${width * (time - this.input.from) / this.span - 5} 2h10l-5 9z`));
	}
}
