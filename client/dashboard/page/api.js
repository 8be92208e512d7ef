// Calls to the dashboard's process. The paths are relative, so they carry the token of the link.

// Throws an error whose message is meant for the user.
export async function call(path, job = "", method = "GET") {
  const response = await fetch(`api/${path}?${new URLSearchParams({ job })}`, { method }).catch(() => {
    throw new Error("talweg dashboard has stopped. Start it again, and open its new link.");
  });
  if (!response.ok) throw new Error((await response.text()).trim());
  return response;
}

export const getJson = async (path, job) => (await call(path, job)).json();
