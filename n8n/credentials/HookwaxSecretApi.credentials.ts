import type { Icon, ICredentialType, INodeProperties } from 'n8n-workflow';

export class HookwaxSecretApi implements ICredentialType {
	name = 'hookwaxSecretApi';

	displayName = 'Hookwax Secret API';

	icon: Icon = { light: 'file:../icons/hookwax.svg', dark: 'file:../icons/hookwax.dark.svg' };

	documentationUrl = 'https://www.npmjs.com/package/n8n-nodes-hookwax#credentials';

	properties: INodeProperties[] = [
		{
			displayName: 'Secret',
			name: 'secret',
			type: 'string',
			typeOptions: { password: true },
			required: true,
			default: '',
			description: 'The signing secret that sender and receiver share, exactly as it was given',
		},
		{
			displayName: 'Previous Secret',
			name: 'previousSecret',
			type: 'string',
			typeOptions: { password: true },
			default: '',
			description: 'While a secret is being rotated, the trigger accepts this one too',
		},
	];
}
