import type {
	ICredentialsDecrypted,
	ICredentialTestFunctions,
	INodeCredentialTestResult,
} from 'n8n-workflow';

export interface SecretCredential {
	secret: string;
	previousSecret?: string;
}

/** There is nobody to ask, so this looks for the slips of copying a secret. */
export async function testSecret(
	this: ICredentialTestFunctions,
	credential: ICredentialsDecrypted,
): Promise<INodeCredentialTestResult> {
	const secret = String(credential.data?.secret ?? '');
	if (secret === '') return { status: 'Error', message: 'The secret is empty' };
	if (secret !== secret.trim()) {
		return { status: 'Error', message: 'The secret starts or ends with white space, which counts' };
	}
	return { status: 'OK', message: 'The secret can be used' };
}
