import type { ILoadOptionsFunctions, INodeListSearchResult } from 'n8n-workflow';

import { Api, type Page } from '../shared/api';

type Search = (
	this: ILoadOptionsFunctions,
	filter?: string,
	after?: string,
) => Promise<INodeListSearchResult>;

type Row = Record<string, string | null | undefined>;

function search(path: string, query: Row, label: (row: Row) => Array<Row[string]>): Search {
	return async function (filter = '', after) {
		const page = await new Api(this).call<Page<Row>>('GET', path, {
			query: { ...query, after, limit: 1000 },
		});
		const results = page.items
			.map((row) => ({ name: label(row).filter(Boolean).join(' · '), value: String(row.id) }))
			.filter(({ name }) => name.toLowerCase().includes(filter.toLowerCase()));
		return { results, paginationToken: page.next ?? undefined };
	};
}

export const pickLists = {
	searchEndpoints: search('/v1/endpoints', {}, (row) => [row.partner, row.name ?? row.url]),
	searchDeadLetters: search('/v1/deliveries', { status: 'dead' }, (row) => [
		row.event_id,
		row.last_error,
	]),
};
