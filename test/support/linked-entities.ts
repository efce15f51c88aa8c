/** The first of `count` users, each of which is in all of `count` groups, as an ORM loads them. */
export function linkedEntities(count) {
  const users = Array.from({ length: count }, (_, id) => ({ id }));
  const groups = users.map(({ id }) => ({ name: `group ${id}`, users: [...users] }));
  for (const user of users) {
    Object.assign(user, { groups: [...groups], address: { city: `city ${user.id}` } });
  }
  return users[0];
}
