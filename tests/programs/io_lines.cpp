// Writes 1,000 lines of 10 bytes to the file "out", and reads them back.
#include <fstream>
#include <string>

int main()
{
    std::ofstream out("out");
    for (int i = 0; i < 1000; i++)
        out << "123456789" << std::endl;

    std::ifstream in("out");
    int count = 0;
    for (std::string line; std::getline(in, line);)
        count++;
    return count != 1000;
}
