// A list stays the same object until its members change, so that a view can tell at a glance.

/**
 * @template T
 * @param {T[]} former
 * @param {T[]} next
 */
export function sameListOr(former, next) {
	return former.length === next.length && former.every((one, i) => one === next[i]) ? former : next;
}
