// A program that uses Codex's SDK for one prompt, and then resumes the thread for another. Its argument is the
// SDK's options as JSON.

import { Codex } from '@openai/codex-sdk';

const codex = new Codex(JSON.parse(process.argv[2] ?? '{}'));
const thread = codex.startThread();
console.log((await thread.run('hi')).finalResponse);
console.log((await codex.resumeThread(thread.id ?? '').run('again')).finalResponse);
