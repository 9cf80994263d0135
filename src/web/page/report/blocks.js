// The binary blocks of a report, which may be still loading or cut short.

export const REPORT_DAMAGE = "This report is cut short or damaged, so some of its detail or sound is missing.";

export class ReportBlocks {
	/** @param {Document} root */
	constructor(root) {
		this.root = root;
		/** @type {Promise<unknown>} */
		this.loaded =
			root.readyState === "loading" && root.defaultView
				? new Promise((resolve) => root.addEventListener("readystatechange", resolve, { once: true }))
				: Promise.resolve();
	}

	/**
	 * Without the full stop that shows it to be whole, or null.
	 * @param {number} block
	 */
	digits(block) {
		const text = this.root.getElementById(`block-${block}`)?.textContent;
		return text?.endsWith(".") ? text.slice(0, -1) : null;
	}

	/**
	 * Rejects if it never comes.
	 * @param {number} block
	 */
	async read(block) {
		const digits = this.digits(block) ?? (await this.loaded.then(() => this.digits(block)));
		if (digits === null) throw new Error(REPORT_DAMAGE);
		const binary = atob(digits);
		const bytes = new Uint8Array(binary.length);
		for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
		return bytes;
	}

	/** @param {number} block */
	async inflate(block) {
		const stream = new Response(await this.read(block)).body?.pipeThrough(new DecompressionStream("deflate"));
		return new Uint8Array(await new Response(stream).arrayBuffer());
	}

	/**
	 * The address of an MP3 file made of these.
	 * @param {number[]} blocks
	 */
	async soundUrl(blocks) {
		const parts = [];
		for (const block of blocks) parts.push(await this.read(block));
		return URL.createObjectURL(new Blob(parts, { type: "audio/mpeg" }));
	}

	async isWhole() {
		await this.loaded;
		return this.root.getElementById("report-end") !== null;
	}
}
