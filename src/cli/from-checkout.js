/** `weir`, for `npm start` and `npm run weir`. One process, so that signals reach the command itself. */
await import('./setup.js');
await import('../../dist/cli.js');
