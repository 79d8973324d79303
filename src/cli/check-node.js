/** Imported before anything else, so that an old Node.js gets a sentence and not a syntax error. */
const [major, minor] = process.versions.node.split('.').map(Number);
if (major < 20 || (major === 20 && minor < 19)) {
  console.error(
    `Weir needs Node.js 20.19 or later, and this is ${process.versions.node}; install a newer one from nodejs.org.`,
  );
  process.exit(1);
}
