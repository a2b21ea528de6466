import type {
	IAuthenticateGeneric,
	Icon,
	ICredentialTestRequest,
	ICredentialType,
	INodeProperties,
} from 'n8n-workflow';

export class HookwaxApi implements ICredentialType {
	name = 'hookwaxApi';

	displayName = 'Hookwax API';

	icon: Icon = { light: 'file:../icons/hookwax.svg', dark: 'file:../icons/hookwax.dark.svg' };

	documentationUrl = 'https://www.npmjs.com/package/n8n-nodes-hookwax#credentials';

	properties: INodeProperties[] = [
		{
			displayName: 'Server URL',
			name: 'url',
			type: 'string',
			required: true,
			default: 'http://127.0.0.1:8470',
			description: 'Where n8n reaches Hookwax. With the Compose file, that is http://hookwax:8470.',
		},
		{
			displayName: 'API Key',
			name: 'apiKey',
			type: 'string',
			typeOptions: { password: true },
			required: true,
			default: '',
			description:
				'A publish key is enough to publish. The trigger, endpoints and dead letters need an admin key.',
		},
	];

	authenticate: IAuthenticateGeneric = {
		type: 'generic',
		properties: { headers: { Authorization: '=Bearer {{$credentials.apiKey.trim()}}' } },
	};

	test: ICredentialTestRequest = {
		request: { baseURL: '={{$credentials.url.trim()}}', url: '/v1/me' },
	};
}
