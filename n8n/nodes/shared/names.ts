/** Reads a list that was typed with commas, or that an expression gave as an array. */
export function names(value: unknown): string[] {
	return String(value ?? '')
		.split(',')
		.map((name) => name.trim())
		.filter(Boolean);
}
