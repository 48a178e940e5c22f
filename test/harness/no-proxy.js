// Importing this keeps tests, and the processes that they start, from using the machine's proxy.
for (const name of Object.keys(process.env))
  if (/^(https?|all|no)_proxy$/i.test(name)) delete process.env[name];
