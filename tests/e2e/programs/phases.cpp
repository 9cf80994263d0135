// Spends its time in the standard library's templates.
#include <cstdio>
#include <map>
#include <string>

namespace app
{
__attribute__((noinline)) static size_t count_words(int seed)
{
	std::map<std::string, int> counts;

	for (int i = 0; i < 50000; i++)
		counts[std::to_string(i * seed % 50021)]++;
	return counts.size();
}
} // namespace app

int main()
{
	size_t total = 0;

	std::puts("held");
	std::fflush(stdout);
	std::getchar();
	for (int seed = 7000; seed < 7020; seed++)
		total += app::count_words(seed);
	return !total;
}
